/* An event as it was asked for, before the kernel has had its say. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "engine/capture/cpu_map.h"

enum stack_mode { STACKS_NONE, STACKS_POINTERS, STACKS_WHOLE };

struct wish {
    const char *name;
    struct perf_event_attr attr; /* without a rate, unless a term gave one */
    struct cpu_map *cpus;        /* of its PMU; NULL for all */
    const char *filter;
    const char *format; /* a tracepoint's description */
    const char *caveat; /* what the user must know to read its counts right, or NULL */
    int leader;         /* how many wishes back its group's leader is; 0 for none */
    bool without_stacks;
    bool needs_every_sample; /* no period may leave out any */
    bool adds_amounts;       /* an occurrence adds more than 1 to its count */
    bool is_probe;           /* in user code, so planted in each process that it is opened on */
    bool is_default;         /* nobody asked for it by name, so cpu-clock may stand in */
    bool is_off_cpu;
    bool joins_previous; /* its samples count as those of the wish before it */
};

/* A list of wishes, and all that they point to. */
struct wishes {
    GArray *list;
    GStringChunk *strings;
    GPtrArray *cpu_maps;
    GArray *pids;            /* the target's processes, in whose files probes are placed; or NULL */
    const char *command;     /* the program that the target is about to run, as typed; or NULL */
    GPtrArray *probed_names; /* the files that probes name without a path */
    GHashTable *probed_paths;        /* the files that were found for those */
    struct definitions *definitions; /* of the probes, or NULL */
};

/* Takes over `pids`. */
void wishes_init(struct wishes *wishes, GArray *pids, const char *command);
void wishes_destroy(struct wishes *wishes);
/* The wish is valid until the next is added. */
struct wish *wishes_add(struct wishes *wishes, const char *name, uint32_t type, uint64_t config);
const char *wishes_keep(struct wishes *wishes, const char *string);

static inline struct wish *wishes_at(const struct wishes *wishes, size_t index)
{
    return &g_array_index(wishes->list, struct wish, index);
}

static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static inline bool attr_is_hardware(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_HARDWARE && (attr->config & PERF_HW_EVENT_MASK) == config;
}

/* Each occurrence counts, unless the user says otherwise. */
static inline bool wish_is_exact(const struct wish *wish)
{
    return wish->is_probe || wish->attr.type == PERF_TYPE_TRACEPOINT ||
           wish->attr.type == PERF_TYPE_BREAKPOINT;
}
