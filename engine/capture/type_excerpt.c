#include "engine/capture/type_excerpt.h"

#include <linux/btf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_QUALIFIERS = 32 };

struct excerpt {
    FILE *in;
    bool has_failed;
    GHashTable *names; /* the wanted ones, by their offsets among the file's strings */
    GArray *places;    /* a uint32_t for each id: where in the file that type is */
    GArray *roots;     /* the ids of the wanted structures and unions */
    GArray *kept;      /* the places of the types in the excerpt, whose ids there start at 1 */
    GHashTable *ids;   /* of those types, by their ids in the file */

    GByteArray *types, *strings;
};

static const char *wanted_name(const struct excerpt *excerpt, uint32_t offset)
{
    return g_hash_table_lookup(excerpt->names, GUINT_TO_POINTER(offset));
}

static bool is_composite(const struct btf_type *type)
{
    unsigned kind = BTF_INFO_KIND(type->info);
    return kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION;
}

/* How many bytes follow a type's head, or -1 for an unknown kind. */
static ssize_t tail_size(const struct btf_type *type)
{
    ssize_t count = BTF_INFO_VLEN(type->info), word = sizeof(uint32_t);
    switch (BTF_INFO_KIND(type->info)) {
    case BTF_KIND_INT:
    case BTF_KIND_VAR:
    case BTF_KIND_DECL_TAG:
        return word;
    case BTF_KIND_ARRAY:
        return 3 * word;
    case BTF_KIND_ENUM:
    case BTF_KIND_FUNC_PROTO:
        return count * 2 * word;
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
    case BTF_KIND_DATASEC:
    case BTF_KIND_ENUM64:
        return count * 3 * word;
    default:
        return BTF_INFO_KIND(type->info) <= BTF_KIND_ENUM64 ? 0 : -1;
    }
}

static void find_names(struct excerpt *excerpt, const struct btf_header *header, GHashTable *names)
{
    fseek(excerpt->in, (long)header->hdr_len + header->str_off, SEEK_SET);
    char *string = NULL;
    size_t room = 0;
    ssize_t size;
    for (size_t at = 0;
         at < header->str_len && (size = getdelim(&string, &room, '\0', excerpt->in)) > 0;
         at += (size_t)size) {
        void *name = at ? g_hash_table_lookup(names, string) : NULL;
        if (name)
            g_hash_table_insert(excerpt->names, GSIZE_TO_POINTER(at), name);
    }
    free(string);
}

/* Seeking would drop stdio's buffer. */
static bool skip(FILE *in, size_t size)
{
    char room[256];
    for (size_t part; (part = MIN(size, sizeof room)); size -= part)
        if (fread(room, 1, part, in) != part)
            return false;
    return true;
}

static bool find_types(struct excerpt *excerpt, const struct btf_header *header)
{
    size_t at = (size_t)header->hdr_len + header->type_off, end = at + header->type_len;
    fseek(excerpt->in, (long)at, SEEK_SET);
    g_array_set_size(excerpt->places, 1);
    while (at < end) {
        struct btf_type type;
        if (!fread(&type, sizeof type, 1, excerpt->in) || tail_size(&type) < 0 ||
            !skip(excerpt->in, (size_t)tail_size(&type)))
            return false;
        if (is_composite(&type) && wanted_name(excerpt, type.name_off))
            g_array_append_val(excerpt->roots, excerpt->places->len);
        g_array_append_vals(excerpt->places, &(uint32_t){(uint32_t)at}, 1);
        at += sizeof type + (size_t)tail_size(&type);
    }
    return true;
}

/* What cannot be read is zeroes. */
static void read_at(struct excerpt *excerpt, size_t place, void *out, size_t size)
{
    memset(out, 0, size);
    excerpt->has_failed |= pread(fileno(excerpt->in), out, size, (off_t)place) != (ssize_t)size;
}

static uint32_t add_name(struct excerpt *excerpt, uint32_t offset)
{
    const char *name = wanted_name(excerpt, offset);
    uint32_t place = excerpt->strings->len;
    if (name)
        g_byte_array_append(excerpt->strings, (const void *)name, (guint)strlen(name) + 1);
    return name ? place : 0;
}

static bool only_qualifies(const struct btf_type *type)
{
    unsigned kind = BTF_INFO_KIND(type->info);
    return kind == BTF_KIND_TYPEDEF || kind == BTF_KIND_CONST || kind == BTF_KIND_VOLATILE ||
           kind == BTF_KIND_RESTRICT || kind == BTF_KIND_TYPE_TAG;
}

/* Has the type behind any typedefs and qualifiers added, and returns its id in the excerpt. */
static uint32_t keep(struct excerpt *excerpt, uint32_t id)
{
    for (size_t hops = 0; id && id < excerpt->places->len && hops < MOST_QUALIFIERS; hops++) {
        uint32_t place = g_array_index(excerpt->places, uint32_t, id);
        struct btf_type type;
        read_at(excerpt, place, &type, sizeof type);
        if (only_qualifies(&type)) {
            id = type.type;
            continue;
        }
        if (!g_hash_table_contains(excerpt->ids, GUINT_TO_POINTER(id))) {
            g_array_append_val(excerpt->kept, place);
            g_hash_table_insert(excerpt->ids, GUINT_TO_POINTER(id),
                                GUINT_TO_POINTER(excerpt->kept->len));
        }
        return GPOINTER_TO_UINT(g_hash_table_lookup(excerpt->ids, GUINT_TO_POINTER(id)));
    }
    excerpt->has_failed |= id != 0;
    return 0;
}

/* Returns how many members it has added to `tail`. */
static uint32_t keep_members(struct excerpt *excerpt, size_t place, size_t count, GByteArray *tail)
{
    struct btf_member member;
    for (size_t i = 0; i < count; i++) {
        read_at(excerpt, place + i * sizeof member, &member, sizeof member);
        if (member.name_off && !wanted_name(excerpt, member.name_off))
            continue;
        member.name_off = add_name(excerpt, member.name_off);
        member.type = keep(excerpt, member.type);
        g_byte_array_append(tail, (const void *)&member, sizeof member);
    }
    return tail->len / sizeof member;
}

/* Writes the type at a place in the file, and keeps those that it is made of. */
static void add_type(struct excerpt *excerpt, size_t place)
{
    struct btf_type type;
    read_at(excerpt, place, &type, sizeof type);
    place += sizeof type;
    g_autoptr(GByteArray) tail = g_byte_array_new();
    uint32_t words[3], count = 0;
    switch (BTF_INFO_KIND(type.info)) {
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
        count = keep_members(excerpt, place, BTF_INFO_VLEN(type.info), tail);
        break;
    case BTF_KIND_ARRAY: /* the types of the elements and of the index, and the length */
        read_at(excerpt, place, words, sizeof words);
        words[0] = keep(excerpt, words[0]);
        words[1] = keep(excerpt, words[1]);
        g_byte_array_append(tail, (const void *)words, sizeof words);
        break;
    case BTF_KIND_INT:
        read_at(excerpt, place, words, sizeof *words);
        g_byte_array_append(tail, (const void *)words, sizeof *words);
        break;
    case BTF_KIND_PTR:
        type.type = 0;
        break;
    case BTF_KIND_ENUM:
    case BTF_KIND_ENUM64:
    case BTF_KIND_FLOAT:
        break;
    default: /* nothing is made of a function or a variable */
        excerpt->has_failed = true;
    }
    type.name_off = add_name(excerpt, type.name_off);
    type.info = type.info - BTF_INFO_VLEN(type.info) + count;
    g_byte_array_append(excerpt->types, (const void *)&type, sizeof type);
    g_byte_array_append(excerpt->types, tail->data, tail->len);
}

static GBytes *write_out(const struct excerpt *excerpt)
{
    const struct btf_header header = {.magic = BTF_MAGIC,
                                      .version = BTF_VERSION,
                                      .hdr_len = sizeof header,
                                      .type_len = excerpt->types->len,
                                      .str_off = excerpt->types->len,
                                      .str_len = excerpt->strings->len};
    GByteArray *whole = g_byte_array_new();
    g_byte_array_append(whole, (const void *)&header, sizeof header);
    g_byte_array_append(whole, excerpt->types->data, excerpt->types->len);
    g_byte_array_append(whole, excerpt->strings->data, excerpt->strings->len);
    return g_byte_array_free_to_bytes(whole);
}

static GBytes *make_from(FILE *in, GHashTable *wanted)
{
    struct btf_header header;
    if (!fread(&header, sizeof header, 1, in) || header.magic != BTF_MAGIC)
        return NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) places = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_autoptr(GArray) roots = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GByteArray) types = g_byte_array_new();
    g_autoptr(GByteArray) strings = g_byte_array_append(g_byte_array_new(), (const void *)"", 1);
    struct excerpt excerpt = {.in = in,
                              .names = names,
                              .places = places,
                              .roots = roots,
                              .kept = kept,
                              .ids = ids,
                              .types = types,
                              .strings = strings};
    find_names(&excerpt, &header, wanted);
    excerpt.has_failed = !find_types(&excerpt, &header);
    for (size_t i = 0; i < roots->len; i++)
        keep(&excerpt, g_array_index(roots, uint32_t, i));
    for (size_t i = 0; i < kept->len; i++)
        add_type(&excerpt, g_array_index(kept, uint32_t, i));
    return excerpt.has_failed ? NULL : write_out(&excerpt);
}

GBytes *type_excerpt_make(const char *path, GHashTable *names)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return NULL;
    __fsetlocking(in, FSETLOCKING_BYCALLER);
    GBytes *excerpt = make_from(in, names);
    fclose(in);
    return excerpt;
}
