/*
 * A source of records: the kernel's rings, or a generator in a test. Time comes with the records.
 */
#pragma once

#include "engine/base/clock.h"
#include "engine/base/queue.h"
#include "engine/model/kinds.h"
#include "engine/model/record.h"
#include "engine/model/timing.h"
#include "engine/model/walk.h"
#include "symbols/kernel_info.h"

enum { BUDGET_PERCENT = 5 /* of one core, which viewer itself may use */ };
enum { MAX_HOSTS = 1000 };
enum { MAX_RING_SIZE = 1 << 30 };
enum { DEFAULT_MAX_STACK = 1024, LARGEST_MAX_STACK = 8192 };

/* When the slices of the sample store end. */
struct cadence {
    uint64_t start, slice;
};

/* The first moments are cut finer, so that the first screen need not wait for a whole slice. */
static inline uint64_t cadence_next(const struct cadence *cadence, uint64_t time)
{
    uint64_t elapsed = clock_span(cadence->start, time);
    uint64_t next = (elapsed / cadence->slice + 1) * cadence->slice;
    if (elapsed < 100 * MILLISECOND)
        next = MIN(next, 100 * MILLISECOND);
    else if (elapsed < 500 * MILLISECOND)
        next = MIN(next, 500 * MILLISECOND);
    return cadence->start + next;
}

/* Where a recorded kernel had one of its modules. */
struct kernel_module {
    uint64_t start, end;
    char name[64]; /* in brackets */
};

/* What a live source has already, so that no note advises it. */
struct setup {
    bool is_root;
    bool has_largest_rings; /* that -m accepts, or that the kernel would lock */
    bool has_highest_rate;
    bool has_whole_stacks; /* whenever it has stacks */
};

/* A live source times these in the kernel if it can, for --syscalls and under a topic. */
#define SYSCALL_EVENTS "raw_syscalls:sys_enter,raw_syscalls:sys_exit"

/* Events to add to a run that is under way. */
struct event_addition {
    const char *events; /* a list in the syntax of -e */
    const char *filter; /* or NULL */
    int32_t pid; /* one process of the target, with its threads and not its children; 0 for all */
    /*
     * Or NULL. Events with a topic stand apart from the run's others: they are named NAME@TOPIC,
     * and have derived events of their own. When the same are added again, for any process, they go
     * on under the numbers that they had. The next two need a topic, as `memory` and `allocations`
     * do.
     */
    const char *topic;
    uint64_t host;          /* the id of the name of the one host that it is for; 0 for all */
    bool has_stacks;        /* the first event has them, whether or not the run does */
    bool has_switches;      /* for one process; only one topic can, in a run without its own */
    enum call_choice calls; /* of SYSCALL_EVENTS with a topic */
};

/* Event numbers in a row. */
struct event_range {
    size_t first, count;
};

/* In one run, those that have been removed again included. A topic's count once. */
enum { MAX_ADDED_EVENTS = 256 };

/* Why a flight recorder saved a file. Its times count from the start of the run. */
struct spike {
    char condition[64]; /* of --trigger, in plain ASCII; empty when there is no spike */
    uint64_t calm_from; /* the condition did not hold from here, */
    uint64_t from, to;  /* and held between these */
};

struct cell;
struct ingest;

struct source {
    const char *host, *target; /* for the header */
    char **hosts;              /* if its samples are other machines': their names, and then NULL */
    struct kinds *kinds;       /* that the next three are from; may be NULL */
    struct event_kind *events;
    size_t event_count;
    size_t default_event;    /* the one that a file asks to be shown first */
    const GPtrArray *fields; /* struct field; may be NULL */
    const char *kallsyms;    /* the file that names kernel addresses */
    struct kernel_info kernel;
    const GArray *kernel_modules; /* struct kernel_module; NULL where kallsyms alone tells */
    unsigned machine;             /* ELF's number for the architecture */
    size_t max_stack;             /* frames; 0 for the default */
    const GArray *topology;       /* struct cpu_location by CPU; may be NULL */
    struct setup setup;
    bool is_whole_machine;
    atomic_bool is_whole_run; /* of a command, to its exit; a live one is so only once it ends */
    bool is_live;             /* its processes can be looked up in /proc */
    bool is_recorded;         /* its time has passed, and its processes are gone */
    bool is_timeless;         /* it does not even say how long it took */
    bool roots_are_threads;   /* its stacks have the thread's name in them already */
    uint64_t wall_start;      /* nanoseconds since 1970, or 0 */
    struct spike spike;
    atomic_int percent_read;    /* of a file */
    struct thread_map *threads; /* of a live source: those at the start, */
    const struct cpu_map *cpus; /* and the CPUs that are sampled */
    bool follows_threads;       /* rather than CPUs */
    uint64_t start;             /* the time at which the run begins */
    size_t queue_size;          /* enough to ride out a pause of the engine */

    /*
     * Other threads read a source without a lock, so its events never change. When those of the run
     * do, a copy describes them, in which each earlier event keeps its number. All copies last as
     * long as the first, and only the first one's functions may be called.
     */
    const struct source *first; /* NULL in the first itself */
    const struct source *next;  /* may be read only after RECORD_EVENTS_CHANGED */
    /* Adds the events that can be derived from the others, after a change. May be NULL. */
    void (*add_derived_kinds)(struct kinds *kinds);

    /*
     * Runs on the reader thread and sends records, RECORD_END last, until they run out or
     * `stop_bell` rings. A live source sends a tick at each end of a slice.
     */
    void (*run)(struct source *source, struct queue *queue, const struct cadence *cadence,
                int stop_bell);
    /* In place of `run`, for a file that has counts and names and no records. */
    bool (*fill)(struct source *source, struct ingest *ingest, struct error *error);
    /* Turns stacks on or off. Any thread may call it. NULL for a source that is not live. */
    void (*want_stacks)(struct source *source, bool wanted);
    /* See engine_add_events() and engine_remove_events(). NULL for a source that is not live. */
    bool (*add_events)(struct source *source, const struct event_addition *addition,
                       struct event_range *numbers, struct error *error);
    bool (*remove_events)(struct source *source, size_t number, struct error *error);
    /*
     * The next four serve language runtimes, and are NULL for a source that is not live. This one
     * has samples without stacks carry the top of one from now on. Any thread may call it.
     */
    void (*want_stack_tops)(struct source *source);
    /*
     * Puts a walker in the kernel, unless it is there. It is slow, and only one thread may call it.
     * The error's remedy says what BPF needs.
     */
    bool (*load_walker)(struct source *source, const struct walker *walker, struct error *error);
    /*
     * Has a loaded walker run before each sample of a process, and of children that it forks, so
     * that a RECORD_WALK precedes the sample. Without a walker it ends that. It never waits.
     */
    void (*set_walker)(struct source *source, int32_t pid, const struct walker *walker,
                       const struct walk_settings *settings);
    /* Sets `has_approximation` in the kinds, as a change of the events. Any thread may call it. */
    void (*want_approximation)(struct source *source);
    /* The next four are NULL but for hosts. This one applies a RECORD_PART's, and frees it. */
    void (*apply_part)(const struct source *source, struct ingest *ingest, void *part);
    /* Visits cells that have the ids which it keeps from one part to the next. */
    void (*visit_ids)(const struct source *source, void (*visit)(void *context, struct cell *),
                      void *context);
    /* As `want_stacks`, for the host whose name has this id. */
    void (*want_host_stacks)(struct source *source, uint64_t host, bool wanted);
    /* Has source lines sent from now on, and the values of these fields, which commas separate. */
    void (*want_detail)(const struct source *source, bool with_lines, const char *fields);
    void (*destroy)(struct source *source);
};

/*
 * Returns room in the queue for any one record, and waits for it if need be. queue_commit() sends
 * it.
 */
static inline void *source_reserve(struct queue *queue)
{
    return queue_reserve(queue, RECORD_MAX_SIZE);
}

/* Copies a whole record into the queue, and waits for room if need be. */
static inline void source_send(struct queue *queue, const struct record *record)
{
    memcpy(source_reserve(queue), record, record->size);
    queue_commit(queue);
}

/* Points the source to its events and fields, which it borrows. Call it again if any are added. */
static inline void source_set_kinds(struct source *source, struct kinds *kinds)
{
    source->kinds = kinds;
    source->events = kinds_at(kinds, 0);
    source->event_count = kinds->events->len;
    source->fields = kinds->fields;
}

/*
 * Makes and returns the `next` of the latest source, for kinds that have changed since
 * kinds_renew(). Free it with g_free() when the first is destroyed.
 */
static inline struct source *source_renew(struct source *latest, struct kinds *kinds)
{
    struct source *next = g_memdup2(latest, sizeof *latest);
    next->first = latest->first ?: latest;
    source_set_kinds(next, kinds);
    latest->next = next;
    return next;
}

/* perf.data tells a command's run by events that were turned on at its exec. */
static inline bool source_is_whole_run(const struct source *source)
{
    return atomic_load(&(source->first ?: source)->is_whole_run) ||
           (source->is_recorded && source->events->attr.enable_on_exec);
}

/* Whether its samples are being taken now, on this machine or on others. */
static inline bool source_is_running(const struct source *source)
{
    return source->is_live || source->apply_part;
}

/* Whether any of its events has such details. */
static inline bool source_has_detail(const struct source *source, enum detail_meaning detail)
{
    for (size_t i = 0; i < source->event_count; i++)
        if (source->events[i].detail == detail)
            return true;
    return false;
}

/* Whether any of its events weighs bytes that are still held. */
static inline bool source_holds_bytes(const struct source *source)
{
    for (size_t i = 0; i < source->event_count; i++)
        if (source->events[i].holds)
            return true;
    return false;
}

/* The event to show for a topic: its last, which is the derived one if it has any. */
static inline size_t source_event_of_topic(const struct source *source, size_t topic)
{
    size_t event = topic;
    while (event + 1 < source->event_count && source->events[event + 1].topic == topic)
        event++;
    while (event > topic && kind_is_auxiliary(&source->events[event]))
        event--;
    return event;
}

/* Whether single events are worth looking at: they are occurrences, not ticks of a clock. */
static inline bool source_has_occurrences(const struct source *source)
{
    for (size_t i = 0; i < source->event_count; i++)
        if (!kind_follows_time(&source->events[i]) && !source->events[i].is_derived &&
            source->fields && !source->fill && !source->hosts)
            return true;
    return false;
}
