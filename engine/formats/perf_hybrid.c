#include "engine/formats/perf_hybrid.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static bool names_a_core(const char *name)
{
    return (g_str_has_prefix(name, "cpu_") || g_str_has_prefix(name, "armv") ||
            g_str_has_prefix(name, "apple_")) &&
           strchr(name, '/') != strrchr(name, '/');
}

static char *common_name(const char *name)
{
    if (!names_a_core(name))
        return g_strdup(name);
    const char *event = strchr(name, '/') + 1, *end = strrchr(name, '/'), *modifiers = end + 1;
    return g_strdup_printf("%.*s%s%s", (int)(end - event), event,
                           *modifiers && *modifiers != ':' ? ":" : "", modifiers);
}

/* The type of its PMU, or 0 when it is not for one kind of core. */
static uint64_t core_of(const struct hybrid_part *part)
{
    const struct perf_event_attr *attr = part->attr;
    if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
        return attr->config >> PERF_PMU_TYPE_SHIFT;
    return names_a_core(part->name) ? attr->type : 0;
}

/* An event can be in a file twice, as in two groups. No event has two parts for one kind of core.
 */
static bool has_core(const struct hybrid_part *parts, size_t count, size_t first, uint64_t core)
{
    for (size_t i = first; i < count; i++)
        if (parts[i].first == first && core_of(&parts[i]) == core)
            return true;
    return false;
}

void hybrid_join(struct hybrid_part *parts, size_t count)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(names, common_name(parts[i].name));
        uint64_t core = core_of(&parts[i]);
        parts[i].first = i;
        for (size_t first = 0; core && first < i; first++) {
            if (parts[first].first == first && core_of(&parts[first]) &&
                g_str_equal(names->pdata[first], names->pdata[i]) &&
                !has_core(parts, i, first, core)) {
                parts[i].first = first;
                break;
            }
        }
    }
}

char *hybrid_name(const struct hybrid_part *parts, size_t count, size_t first)
{
    for (size_t i = first + 1; i < count; i++)
        if (parts[i].first == first)
            return common_name(parts[first].name);
    return g_strdup(parts[first].name);
}
