#include "engine/model/generic.h"

/* Each is listed by its config, and may have a second name after a space. */
static const char *const hardware[] = {"cycles cpu-cycles",
                                       "instructions",
                                       "cache-references",
                                       "cache-misses",
                                       "branches branch-instructions",
                                       "branch-misses",
                                       "bus-cycles",
                                       "stalled-cycles-frontend idle-cycles-frontend",
                                       "stalled-cycles-backend idle-cycles-backend",
                                       "ref-cycles"};
static const char *const software[] = {"cpu-clock",
                                       "task-clock",
                                       "page-faults faults",
                                       "context-switches cs",
                                       "cpu-migrations migrations",
                                       "minor-faults",
                                       "major-faults",
                                       "alignment-faults",
                                       "emulation-faults"};
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const accesses[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

enum { CACHE_EVENTS = G_N_ELEMENTS(caches) * G_N_ELEMENTS(accesses) * 2 };

/* The names of the event at `index`, or NULL past the last. */
static char **event_at(size_t index, uint32_t *type, uint64_t *config)
{
    *type = PERF_TYPE_HARDWARE;
    *config = index;
    if (index < G_N_ELEMENTS(hardware))
        return g_strsplit(hardware[index], " ", 2);
    index -= G_N_ELEMENTS(hardware);
    *type = PERF_TYPE_SOFTWARE;
    *config = index;
    if (index < G_N_ELEMENTS(software))
        return g_strsplit(software[index], " ", 2);
    index -= G_N_ELEMENTS(software);
    if (index >= CACHE_EVENTS)
        return NULL;
    size_t misses = index % 2, access = index / 2 % G_N_ELEMENTS(accesses),
           cache = index / 2 / G_N_ELEMENTS(accesses);
    g_autofree char *name = g_strjoin("-", caches[cache], accesses[access][misses], NULL);
    *type = PERF_TYPE_HW_CACHE;
    *config = cache | access << 8 | misses << 16;
    return g_strsplit(name, " ", 2);
}

bool generic_find(const char *name, uint32_t *type, uint64_t *config)
{
    for (size_t i = 0;; i++) {
        g_auto(GStrv) names = event_at(i, type, config);
        if (!names || !g_ascii_strcasecmp(name, names[0]) ||
            (names[1] && !g_ascii_strcasecmp(name, names[1])))
            return names != NULL;
    }
}

char *generic_name(uint32_t type, uint64_t config)
{
    uint32_t its_type;
    uint64_t its_config;
    for (size_t i = 0;; i++) {
        g_auto(GStrv) names = event_at(i, &its_type, &its_config);
        if (!names || (its_type == type && its_config == (config & PERF_HW_EVENT_MASK)))
            return names ? g_strdup(*names) : NULL;
    }
}

uint64_t generic_hardware_event(const char *name, const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_HARDWARE)
        return attr->config & PERF_HW_EVENT_MASK;
    if (attr->type != PERF_TYPE_RAW && attr->type < PERF_TYPE_MAX)
        return PERF_COUNT_HW_MAX;
    if (g_regex_match_simple("^(\\w+/)?(cpu[-_])?cycles($|[/:,])", name, 0, 0))
        return PERF_COUNT_HW_CPU_CYCLES;
    if (g_regex_match_simple("^(\\w+/)?(instructions|inst_retired)($|[/:,])", name, 0, 0))
        return PERF_COUNT_HW_INSTRUCTIONS;
    return PERF_COUNT_HW_MAX;
}

void generic_list(GPtrArray *names)
{
    uint32_t type;
    uint64_t config;
    char **found;
    for (size_t i = 0; (found = event_at(i, &type, &config)); i++) {
        g_ptr_array_add(names, g_strdup(*found));
        g_strfreev(found);
    }
}
