/* An event as it was asked for, before the kernel has had its say. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "engine/host/cpu_map.h"
#include "engine/model/attr.h"
#include "engine/model/held.h"

enum stack_mode { STACKS_NONE, STACKS_POINTERS, STACKS_WHOLE };

struct event_spec {
    const char *name;
    struct perf_event_attr attr; /* without a rate, unless a term gave one */
    struct cpu_map *cpus;        /* of its PMU; NULL for all */
    const char *filter;
    const char *tracepoint_text; /* a tracepoint's description */
    const char *caveat;          /* what the user must know to read its counts right, or NULL */
    int leader;                  /* how many specs back its group's leader is; 0 for none */
    bool without_stacks;
    bool needs_every_sample; /* no period may leave out any */
    bool adds_amounts;       /* an occurrence adds more than 1 to its count */
    bool is_probe;           /* in user code, so planted in each process that it is opened on */
    bool is_in_any_task;     /* the target's occurrences can be in other tasks, on any CPU */
    bool is_default;         /* nobody asked for it by name, so cpu-clock may stand in */
    bool is_switches;
    enum holding holds;
    enum watch_level watch; /* it is open only while so much is watched */
    bool is_brief;          /* its samples are RECORD_BRIEF, */
    uint32_t brief_copy;    /* with a stack of so many bytes, or none */
    bool is_timed;          /* BPF programs count it, so it is not opened */
    bool joins_previous;    /* its samples count as those of the spec before it */
};

/* A list of specs, and all that they point to. */
struct event_specs {
    GArray *list;
    GStringChunk *strings;
    GPtrArray *cpu_maps;
    GArray *pids;        /* the target's processes, in whose files probes are placed; or NULL */
    const char *command; /* the program that the target is about to run, as typed; or NULL */
    const char *sort_keys, *weight;  /* as typed, for the types of probes' arguments; or NULL */
    GPtrArray *probed_names;         /* the files that probes name without a path */
    GHashTable *probed_paths;        /* the files that were found for those */
    struct definitions *definitions; /* of the probes, or NULL */
};

/* Starts an empty list. It takes over `pids`, and borrows `command`. */
void specs_init(struct event_specs *specs, GArray *pids, const char *command);
/* Removes the probes too, whose events must have been closed. Accepts specs that are all zeroes. */
void specs_destroy(struct event_specs *specs);
/* The spec is valid until the next is added. */
struct event_spec *specs_add(struct event_specs *specs, const char *name, uint32_t type,
                             uint64_t config);
/* A copy of the string that lasts as long as the specs. */
const char *specs_keep(struct event_specs *specs, const char *string);
/* Whether any is of an event that holds this. */
bool specs_hold(const struct event_specs *specs, enum holding holds);
/* Whether any that is to be opened is spec_is_exact(). */
bool specs_have_exact(const struct event_specs *specs);

static inline struct event_spec *specs_at(const struct event_specs *specs, size_t index)
{
    return &g_array_index(specs->list, struct event_spec, index);
}

/* Each occurrence counts, unless the user says otherwise. */
static inline bool spec_is_exact(const struct event_spec *spec)
{
    return spec->is_probe || spec->attr.type == PERF_TYPE_TRACEPOINT ||
           spec->attr.type == PERF_TYPE_BREAKPOINT;
}
