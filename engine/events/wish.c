#include "engine/events/wish.h"

#include "engine/capture/event_list.h"
#include "engine/events/definitions.h"

void wishes_init(struct wishes *wishes, GArray *pids, const char *command)
{
    *wishes = (struct wishes){
        .list = g_array_new(FALSE, FALSE, sizeof(struct wish)),
        .strings = g_string_chunk_new(1024),
        .cpu_maps = g_ptr_array_new_with_free_func((GDestroyNotify)cpu_map_unref),
        .pids = pids,
        .command = command,
        .probed_names = g_ptr_array_new_with_free_func(g_free),
        .probed_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void wishes_destroy(struct wishes *wishes)
{
    if (!wishes->list)
        return;
    definitions_free(wishes->definitions);
    g_ptr_array_unref(wishes->probed_names);
    g_hash_table_unref(wishes->probed_paths);
    g_array_unref(wishes->list);
    g_string_chunk_free(wishes->strings);
    g_ptr_array_unref(wishes->cpu_maps);
    g_clear_pointer(&wishes->pids, g_array_unref);
}

const char *wishes_keep(struct wishes *wishes, const char *string)
{
    return g_string_chunk_insert(wishes->strings, string);
}

struct wish *wishes_add(struct wishes *wishes, const char *name, uint32_t type, uint64_t config)
{
    struct wish wish = {wishes_keep(wishes, name), .attr = event_attr_new(type, config)};
    g_array_append_val(wishes->list, wish);
    return wishes_at(wishes, wishes->list->len - 1);
}
