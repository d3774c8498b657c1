/* The events of a run, their descriptors, and the one ring per CPU that they all write to. */
#pragma once

#include "engine/capture/decode.h"
#include "engine/capture/merge.h"
#include "engine/host/cpu_map.h"
#include "engine/host/thread_map.h"
#include "engine/model/attr.h"

struct event {
    char *name;
    struct perf_event_attr attr;
    uint16_t number; /* in the engine's records; NO_EVENT for one that only tracks tasks */
    struct cpu_map *cpus;
    struct thread_map *threads;
    GArray **fds;       /* for each of `cpus`, an int for each of `threads`; -1 if it was gone */
    int position;       /* in `cpus`, during a walk */
    const char *filter; /* or NULL */
    const struct event *leader; /* of its group, with the same CPUs and threads; or NULL */
    bool follows_threads;       /* rather than CPUs */
    size_t enabled_threads;     /* how many of `threads` it has been enabled on */
    uint32_t layout;
    uint64_t *lost; /* for each of `cpus`, as last read */
};

struct event_list {
    GPtrArray *events;
    struct cpu_map *cpus; /* holds those of every event */
    struct ring *rings;   /* one for each of `cpus`, while mapped */
    int *ring_fds;
    size_t ring_size;
    struct decoder decoder;
    bool counts_lost;   /* each event counts its own lost records */
    bool may_repeat;    /* a thread may have both an inherited and an opened copy of an event */
    bool lacks_threads; /* there were too few descriptors for them all */
};

struct event_list *event_list_new(struct cpu_map *cpus);
/* Closes and unmaps too. */
void event_list_free(struct event_list *list);
struct event *event_list_add(struct event_list *list, const char *name,
                             const struct perf_event_attr *attr, uint16_t number,
                             struct cpu_map *cpus, struct thread_map *threads);

/* Maps rings of `size` bytes, or of the largest smaller size that may be locked. */
bool event_list_map(struct event_list *list, size_t size, struct error *error);
/*
 * Opens every event, disabled, on those of its threads that are new since the last call. Threads
 * that are gone are skipped. The rings must be mapped. Leaves errno set on failure.
 */
bool event_list_open(struct event_list *list, struct error *error);
/* Enables what has been opened since the last call, except what the kernel enables on exec. */
void event_list_enable(struct event_list *list);
void event_list_disable(struct event_list *list);
/* Both may be called twice. */
void event_list_close(struct event_list *list);
void event_list_unmap(struct event_list *list);

/* The rings, for merge_rings(); none unless they are mapped. */
struct ring_set event_list_rings(struct event_list *list);
/* The event that wrote a record, or NULL. The list's decoder then has its id in `last_id`. */
const struct event *event_list_writer(struct event_list *list, const struct perf_event_header *raw);
/* The threads that its first event on threads has; or NULL if all follow CPUs. */
struct thread_map *event_list_threads(const struct event_list *list);
/* How many descriptors its events hold. */
size_t event_list_open_count(const struct event_list *list);

size_t event_open_count(const struct event *event);
/* Sums over all of an event's descriptors, as far as its read_format has them. */
struct event_reading {
    uint64_t enabled, running, lost;
};

struct event_reading event_read(const struct event *event);
/* The records that the kernel dropped on one CPU since the last call. Needs PERF_FORMAT_LOST. */
uint64_t event_take_lost(struct event *event, int cpu);

/* Whether an event with this number only tells the reader of tasks, mappings and cgroups. */
static inline bool is_side_band_event(uint16_t number)
{
    return number == NO_EVENT || number == CGROUP_MOVE_EVENT;
}

static inline struct event *event_list_at(const struct event_list *list, size_t index)
{
    return list->events->pdata[index];
}
