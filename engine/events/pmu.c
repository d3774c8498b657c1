#include "engine/events/pmu.h"

#include <stdlib.h>

#include "engine/base/number.h"
#include "engine/host/kernel.h"
#include "engine/host/proc.h"
#include "engine/model/generic.h"

#define DEVICES "/sys/bus/event_source/devices"

long pmu_type(const char *pmu)
{
    g_autofree char *type = proc_read(DEVICES "/%s/type", pmu);
    return type ? strtol(type, NULL, 10) : -1;
}

void pmu_limit_cpus(struct event_specs *specs, struct event_spec *spec, const char *pmu)
{
    g_autofree char *list =
        proc_read(DEVICES "/%s/cpus", pmu) ?: proc_read(DEVICES "/%s/cpumask", pmu);
    struct error ignored;
    if (list)
        spec->cpus = cpu_map_parse(list, &ignored);
    if (list && spec->cpus)
        g_ptr_array_add(specs->cpu_maps, spec->cpus);
}

GPtrArray *pmu_hybrid_cores(void)
{
    g_autoptr(GPtrArray) all = kernel_list(DEVICES);
    GPtrArray *cores = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < all->len; i++) {
        g_autofree char *cpus = proc_read(DEVICES "/%s/cpus", (const char *)all->pdata[i]);
        if (cpus && g_ascii_isdigit(*cpus))
            g_ptr_array_insert(cores, g_str_equal(all->pdata[i], "cpu_core") ? 0 : -1,
                               g_strdup(all->pdata[i]));
    }
    if (cores->len == 1)
        g_ptr_array_set_size(cores, 0);
    return cores;
}

static __u64 *config_named(struct perf_event_attr *attr, const char *name)
{
    if (g_str_equal(name, "config"))
        return &attr->config;
    if (g_str_equal(name, "config1"))
        return &attr->config1;
    return g_str_equal(name, "config2") ? &attr->config2 : NULL;
}

/* A format such as "config1:1,6-10,44" takes the value's bits, lowest first. */
static bool scatter_bits(char *format, uint64_t value, struct perf_event_attr *attr)
{
    __u64 *config = config_named(attr, strsep(&format, ":"));
    if (!config || !format)
        return false;
    /* A list of bits has the syntax of a list of CPUs. */
    g_autoptr(CpuMap) bits = cpu_map_parse(format, &(struct error){0});
    if (!bits)
        return false;
    for (int i = 0; i < bits->count && bits->cpus[i] < 64; i++) {
        uint64_t bit = UINT64_C(1) << bits->cpus[i];
        *config = value & 1 ? *config | bit : *config & ~bit;
        value >>= 1;
    }
    return value == 0;
}

static bool apply_setting(const char *pmu, const char *term, struct perf_event_attr *attr,
                          struct error *error)
{
    g_auto(GStrv) sides = g_strsplit(term, "=", 2);
    uint64_t value = 1;
    if (!*sides || (sides[1] && !number_parse_any(sides[1], &value)))
        return error_usage(error, "the term '%s' needs a number", term);
    const char *name = g_strstrip(sides[0]);
    __u64 *config = config_named(attr, name);
    if (config) {
        *config = value;
        return true;
    }
    g_autofree char *format = pmu ? proc_read(DEVICES "/%s/format/%s", pmu, name) : NULL;
    if (!format)
        return error_usage(error, "%s has no term '%s'", pmu ?: "this event", name);
    if (!scatter_bits(format, value, attr))
        return error_usage(error, "the value in '%s' has too many bits", term);
    return true;
}

static char *event_definition(const char *pmu, const char *event)
{
    return pmu && !strpbrk(event, "=.") ? proc_read(DEVICES "/%s/events/%s", pmu, event) : NULL;
}

bool pmu_apply_term(const char *pmu, const char *term, struct perf_event_attr *attr,
                    struct error *error)
{
    g_autofree char *definition = event_definition(pmu, term);
    if (!definition)
        return apply_setting(pmu, term, attr, error);
    g_auto(GStrv) settings = list_split(definition);
    for (char **setting = settings; *setting; setting++)
        if (!g_str_has_suffix(*setting, "?") && !apply_setting(pmu, *setting, attr, error))
            return false;
    return true;
}

bool pmu_apply_generic(const char *pmu, const char *name, struct perf_event_attr *attr)
{
    g_autofree char *definition = event_definition(pmu, name);
    g_autofree char *cpus = proc_read(DEVICES "/%s/cpus", pmu);
    uint32_t type;
    uint64_t config;
    if (definition || (!cpus && !g_str_equal(pmu, "cpu")) || !generic_find(name, &type, &config) ||
        type == PERF_TYPE_SOFTWARE)
        return false;
    g_autoptr(GPtrArray) cores = pmu_hybrid_cores();
    attr->type = type;
    attr->config = cores->len ? pmu_extend_config(pmu, config) : config;
    return true;
}

uint64_t pmu_extend_config(const char *pmu, uint64_t config)
{
    return config | (uint64_t)pmu_type(pmu) << PERF_PMU_TYPE_SHIFT;
}

/* What Arm's PMUs call the generic hardware events. */
static const char *const arm_names[PERF_COUNT_HW_MAX] = {
    [PERF_COUNT_HW_CPU_CYCLES] = "cpu_cycles",
    [PERF_COUNT_HW_INSTRUCTIONS] = "inst_retired",
    [PERF_COUNT_HW_CACHE_REFERENCES] = "l1d_cache",
    [PERF_COUNT_HW_CACHE_MISSES] = "l1d_cache_refill",
    [PERF_COUNT_HW_BRANCH_MISSES] = "br_mis_pred",
    [PERF_COUNT_HW_BUS_CYCLES] = "bus_cycles",
    [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stall_frontend",
    [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stall_backend",
};

/* Free with g_free(). NULL when no kind of core has that type. */
static char *core_of_type(uint64_t type)
{
    g_autoptr(GPtrArray) cores = pmu_hybrid_cores();
    for (size_t i = 0; i < cores->len; i++)
        if ((uint64_t)pmu_type(cores->pdata[i]) == type)
            return g_strdup(cores->pdata[i]);
    return NULL;
}

bool pmu_use_own_type(struct perf_event_attr *attr)
{
    uint64_t type = attr->config >> PERF_PMU_TYPE_SHIFT, event = attr->config & PERF_HW_EVENT_MASK;
    if (!type || (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE))
        return false;
    g_autofree char *pmu = core_of_type(type);
    /* x86 has had the extended type for as long as it has had hybrid CPUs. */
    if (!pmu || g_str_has_prefix(pmu, "cpu_"))
        return false;
    const char *name =
        attr->type == PERF_TYPE_HARDWARE && event < PERF_COUNT_HW_MAX ? arm_names[event] : NULL;
    struct perf_event_attr own = *attr;
    own.type = (uint32_t)type;
    own.config = 0;
    if (name && pmu_apply_term(pmu, name, &own, &(struct error){0}))
        *attr = own;
    else
        attr->config = event;
    return true;
}

void pmu_list(GPtrArray *names)
{
    g_autoptr(GPtrArray) pmus = kernel_list(DEVICES);
    for (size_t i = 0; i < pmus->len; i++) {
        g_autofree char *folder = g_strconcat(DEVICES "/", pmus->pdata[i], "/events", NULL);
        g_autoptr(GPtrArray) events = kernel_list(folder);
        /* Names with a dot give an event's scale or unit. */
        for (size_t j = 0; j < events->len; j++)
            if (!strchr(events->pdata[j], '.'))
                g_ptr_array_add(names,
                                g_strconcat(pmus->pdata[i], "/", events->pdata[j], "/", NULL));
    }
}
