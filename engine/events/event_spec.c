#include "engine/events/event_spec.h"

#include "engine/events/definitions.h"

void specs_init(struct event_specs *specs, GArray *pids, const char *command)
{
    *specs = (struct event_specs){
        .list = g_array_new(FALSE, FALSE, sizeof(struct event_spec)),
        .strings = g_string_chunk_new(1024),
        .cpu_maps = g_ptr_array_new_with_free_func((GDestroyNotify)cpu_map_unref),
        .pids = pids,
        .command = command,
        .probed_names = g_ptr_array_new_with_free_func(g_free),
        .probed_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void specs_destroy(struct event_specs *specs)
{
    if (!specs->list)
        return;
    definitions_free(specs->definitions);
    g_ptr_array_unref(specs->probed_names);
    g_hash_table_unref(specs->probed_paths);
    g_array_unref(specs->list);
    g_string_chunk_free(specs->strings);
    g_ptr_array_unref(specs->cpu_maps);
    g_clear_pointer(&specs->pids, g_array_unref);
}

const char *specs_keep(struct event_specs *specs, const char *string)
{
    return g_string_chunk_insert(specs->strings, string);
}

struct event_spec *specs_add(struct event_specs *specs, const char *name, uint32_t type,
                             uint64_t config)
{
    struct event_spec spec = {specs_keep(specs, name), .attr = event_attr_new(type, config)};
    g_array_append_val(specs->list, spec);
    return specs_at(specs, specs->list->len - 1);
}

bool specs_have_exact(const struct event_specs *specs)
{
    for (size_t i = 0; i < specs->list->len; i++)
        if (spec_is_exact(specs_at(specs, i)) && !specs_at(specs, i)->is_timed)
            return true;
    return false;
}

bool specs_hold(const struct event_specs *specs, enum holding holds)
{
    for (size_t i = 0; i < specs->list->len; i++)
        if (specs_at(specs, i)->holds == holds)
            return true;
    return false;
}
