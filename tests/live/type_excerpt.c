/* An excerpt of the running kernel's types, against what libbpf finds in all of them. */
#include "engine/capture/type_excerpt.h"

#include <bpf/btf.h>

#include "engine/capture/bpf_files.h"
#include "tests/support/process.h"

static GHashTable *set_of(const char *words)
{
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char **each = g_strsplit(words, " ", 0);
    for (char **word = each; *word; word++)
        g_hash_table_add(set, *word);
    return test_keep(set, (GDestroyNotify)g_hash_table_unref);
}

/* Lists a type's wanted members with their places and sizes in bits, and queues their types. */
static void describe(GString *out, const struct btf *types, uint32_t id, GHashTable *names,
                     GArray *parts)
{
    const struct btf_type *type =
        LIBBPF(btf__type_by_id)(types, (uint32_t)LIBBPF(btf__resolve_type)(types, id));
    g_string_append_printf(out, "\nkind %d, %lld bytes", btf_kind(type),
                           LIBBPF(btf__resolve_size)(types, id));
    if (btf_is_array(type))
        g_array_append_val(parts, btf_array(type)->type);
    for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
        const char *name = LIBBPF(btf__name_by_offset)(types, btf_members(type)[i].name_off);
        if (*name && !g_hash_table_contains(names, name))
            continue;
        g_string_append_printf(out, " %s at %u:%u", name, btf_member_bit_offset(type, i),
                               btf_member_bitfield_size(type, i));
        g_array_append_val(parts, btf_members(type)[i].type);
    }
}

static const char *description_of(const struct btf *types, const char *name, GHashTable *names)
{
    int id = LIBBPF(btf__find_by_name_kind)(types, name, BTF_KIND_STRUCT);
    require(id > 0);
    GString *out = g_string_new(NULL);
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof id);
    g_array_append_val(parts, id);
    for (size_t i = 0; i < parts->len; i++)
        describe(out, types, g_array_index(parts, uint32_t, i), names, parts);
    return test_keep(g_string_free(out, FALSE), g_free);
}

TEST(members_keep_their_places_and_sizes_in_a_hundredth_of_the_bytes)
{
    needs_timing();
    GHashTable *names = set_of("task_struct thread_info flags comm mm in_execve usage refs counter "
                               "pid numbers nr sock __sk_common skc_dport sk_userlocks");
    g_autoptr(GBytes) bytes = type_excerpt_make(KERNEL_TYPES, names);
    require(bytes);
    GDestroyNotify free_types = (GDestroyNotify)LIBBPF(btf__free);
    struct btf *all = test_keep(LIBBPF(btf__parse_raw)(KERNEL_TYPES), free_types);
    struct btf *few = test_keep(
        LIBBPF(btf__new)(g_bytes_get_data(bytes, NULL), (uint32_t)g_bytes_get_size(bytes)),
        free_types);
    require(all && few);
    assert_contains(description_of(few, "task_struct", names), " in_execve at ");
    assert_contains(description_of(few, "sock", names), " skc_dport at ");
    static const char *const structures[] = {"task_struct", "pid", "sock"};
    for (size_t i = 0; i < G_N_ELEMENTS(structures); i++)
        assert_string_equal(description_of(few, structures[i], names),
                            description_of(all, structures[i], names));
    uint32_t whole_size;
    LIBBPF(btf__raw_data)(all, &whole_size);
    require(g_bytes_get_size(bytes) < whole_size / 100);
}

TEST(what_is_no_btf_has_no_excerpt)
{
    assert_null(type_excerpt_make("/bin/sh", set_of("pid")));
    assert_null(type_excerpt_make("/no/such/file", set_of("pid")));
}
