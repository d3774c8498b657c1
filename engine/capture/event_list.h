/* The events of a run, their descriptors, and the one ring per CPU that they all write to. */
#pragma once

#include "engine/capture/cpu_rings.h"
#include "engine/capture/decode.h"
#include "engine/capture/merge.h"
#include "engine/capture/repeats.h"
#include "engine/capture/timing/timer.h"
#include "engine/capture/walkers.h"
#include "engine/host/thread_map.h"
#include "engine/model/attr.h"
#include "engine/model/held.h"

/* An event is incoming from when it is added until event_list_settle(). */
enum event_phase { EVENT_INCOMING, EVENT_STEADY, EVENT_OUTGOING };

struct event {
    char *name;
    struct perf_event_attr attr;
    uint16_t number; /* in the engine's records; NO_EVENT for one that only tracks tasks */
    enum event_phase phase;
    struct cpu_map *cpus;
    struct thread_map *threads;
    GArray **fds;       /* for each of `cpus`, an int for each of `threads`; -1 if it was gone */
    int position;       /* in `cpus`, during a walk */
    const char *filter; /* or NULL */
    const char *tracepoint_text; /* its description, or NULL */
    const struct event *leader;  /* of its group, with the same CPUs and threads; or NULL */
    bool leads_other_pmus;       /* a member of its group may be on another PMU */
    bool follows_threads;        /* rather than CPUs */
    int32_t only_pid;            /* the one process that it is for; 0 for the whole target */
    bool changes_with_stacks;    /* it, or another of its group, has stacks while they are on */
    size_t enabled_threads;      /* how many of `threads` it has been enabled on */
    enum dispatch dispatch;      /* the BPF program that runs before its samples */
    bool has_tracepoint_program; /* one descriptor holds that for all */
    enum holding holds;
    enum watch_level watch; /* it is open only while so much is watched */
    bool is_brief;
    bool is_timed;           /* a timer counts it, so it has no CPUs */
    struct timer *timer;     /* that writes through it; or NULL */
    uint16_t topic;          /* of that timer */
    struct strings *strings; /* that are written through it; or NULL */
    uint32_t layout;
    uint64_t *lost; /* for each of `cpus`, as last read */
};

struct event_list {
    GPtrArray *events;
    GPtrArray *by_layout;        /* the same, with NULL for those that have been removed */
    struct cpu_map *cpus;        /* holds those of every event */
    struct cpu_rings *rings;     /* NULL until they are mapped */
    struct cpu_rings *old_rings; /* that `rings` are replacing; or NULL */
    struct decoder decoder;
    struct walkers *walkers; /* for the events that have a BPF program */
    struct copies *copies;   /* once a thread may have two copies of an event; or NULL */
    bool counts_lost;        /* each event counts its own lost records */
    bool lacks_threads;      /* there were too few descriptors for all those of the latest events */
};

struct event_list *event_list_new(struct cpu_map *cpus);
/* Closes and unmaps too. Accepts NULL. */
void event_list_free(struct event_list *list);
/* Adds an event without opening it. It lasts until it is removed, or as long as the list. */
struct event *event_list_add(struct event_list *list, const char *name,
                             const struct perf_event_attr *attr, uint16_t number,
                             struct cpu_map *cpus, struct thread_map *threads);
/*
 * Takes the events of one phase off the list, and returns their descriptors for the caller to
 * close. Records of theirs that are still in the rings have no writer from now on.
 */
GArray *event_list_remove(struct event_list *list, enum event_phase phase);
/* Makes every event steady. */
void event_list_settle(struct event_list *list);

/* Maps the first rings; see cpu_rings_map(). */
bool event_list_map(struct event_list *list, size_t size, struct error *error);
/*
 * Has the steady events write to `rings` in place of `old_rings`. They lose no record by it. Each
 * descriptor takes one of the kernel's grace periods, some milliseconds, and after each `meanwhile`
 * is called. When it returns, no steady event is still writing to the old rings.
 */
void event_list_redirect(struct event_list *list, void (*meanwhile)(void *context), void *context);
/*
 * Opens every event on those of its threads that are new since the last call. It writes nothing
 * there until event_list_enable(). Threads that are gone are skipped. The rings must be mapped.
 * Leaves errno set on failure.
 */
bool event_list_open(struct event_list *list, struct error *error);
/* Call it when a thread may have inherited an event that has also been opened on it. */
void event_list_expect_copies(struct event_list *list);
/* Enables what has been opened since the last call, except what the kernel enables on exec. */
void event_list_enable(struct event_list *list);
/* When these return, the events have written their last records. */
void event_list_disable(struct event_list *list);
void event_list_disable_outgoing(struct event_list *list);
/* Both may be called twice. */
void event_list_close(struct event_list *list);
void event_list_unmap(struct event_list *list);

/* The rings or the old rings, for merge_rings(); none unless they are mapped. */
struct ring_set event_list_rings(struct event_list *list);
struct ring_set event_list_old_rings(struct event_list *list);
/*
 * Finds the event that wrote a record, which is NULL if it has been removed. The list's decoder
 * then has its id in `last_id`. False if no event of the list can have written it.
 */
bool event_list_find_writer(struct event_list *list, const struct perf_event_header *raw,
                            const struct event **writer);
/* Whether any event for the whole target follows threads. */
bool event_list_follows_threads(const struct event_list *list);
/* The thread maps of those events, each once. They are borrowed; free the array. */
GPtrArray *event_list_thread_maps(const struct event_list *list);
/* How many descriptors its events hold; those of one phase; and one event. */
size_t event_list_open_count(const struct event_list *list);
size_t event_list_open_count_in(const struct event_list *list, enum event_phase phase);
size_t event_open_count(const struct event *event);

struct event_reading {
    uint64_t enabled, running, lost;
};

/* Sums over all of an event's descriptors, as far as its read_format has them. */
struct event_reading event_read(const struct event *event);
/* The records that the kernel dropped on one CPU since the last call. Needs PERF_FORMAT_LOST. */
uint64_t event_take_lost(struct event *event, int cpu);

/* Whether an event with this number only tells of tasks, mappings, cgroups, walks or sums. */
static inline bool is_side_band_event(uint16_t number)
{
    return number == NO_EVENT || number == CGROUP_MOVE_EVENT || number == WALK_EVENT ||
           number == TIMING_EVENT;
}

static inline struct event *event_list_at(const struct event_list *list, size_t index)
{
    return list->events->pdata[index];
}
