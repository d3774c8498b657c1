#include "engine/events/catalogue.h"

#include <unistd.h>

#include "engine/base/nearest.h"
#include "engine/events/pmu.h"
#include "engine/events/tracepoints.h"
#include "engine/events/vendor.h"
#include "engine/host/refusal.h"
#include "engine/model/generic.h"

static GPtrArray *all_names(struct error *failure)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    *failure = (struct error){0};
    generic_list(names);
    pmu_list(names);
    tracepoints_list("*", "*", names, failure);
    return names;
}

static bool can_count(uint32_t type, uint64_t config)
{
    struct perf_event_attr attr = event_attr_new(type, config);
    attr.exclude_kernel = 1;
    return event_opens(attr, getpid(), -1);
}

GPtrArray *catalogue_list(struct error *failure)
{
    GPtrArray *names = all_names(failure);
    for (unsigned i = names->len; i-- > 0;) {
        uint32_t type;
        uint64_t config;
        if (strpbrk(names->pdata[i], ":/") || !generic_find(names->pdata[i], &type, &config) ||
            type == PERF_TYPE_SOFTWARE)
            continue;
        if (!can_count(type, config))
            g_ptr_array_remove_index(names, i);
    }
    /* A virtual machine can have a model of CPU that libpfm knows, and none of its counters. */
    if (g_getenv("LIBPFM_FORCE_PMU") || can_count(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
        vendor_list(names);
    static const char *const patterns[][2] = {
        {"uprobe", "uprobe:FILE:FUNCTION"},    {"uprobe", "uretprobe:FILE:FUNCTION"},
        {"uprobe", "usdt:FILE:PROVIDER:NAME"}, {"kprobe", "kprobe:FUNCTION"},
        {"kprobe", "kretprobe:FUNCTION"},      {"breakpoint", "mem:ADDRESS[/LENGTH][:rwx]"}};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (pmu_type(patterns[i][0]) >= 0)
            g_ptr_array_add(names, g_strdup(patterns[i][1]));
    return names;
}

bool catalogue_reject(const char *name, struct error *error)
{
    g_autoptr(GPtrArray) names = all_names(error);
    const char *no_vendor_names = vendor_list(names);
    error_usage(error, "there is no event '%s'", name);
    if (no_vendor_names && vendor_is_likely(name))
        return error_remedy(error, "%s; viewer --list shows the events that there are",
                            no_vendor_names);
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < names->len; i++) {
        /* People leave out a tracepoint's subsystem. */
        const char *whole = names->pdata[i], *colon = strchr(name, ':') ? NULL : strchr(whole, ':');
        nearest_offer_as(&nearest, whole, colon ? colon + 1 : whole);
    }
    return error_remedy(error, "the nearest is %s; viewer --list shows all", nearest.name);
}
