/* Chooses the events for a target, opens them and sets them running. */
#pragma once

#include "engine/capture/addition.h"
#include "engine/capture/cgroup_watch.h"
#include "engine/capture/closing.h"
#include "engine/capture/event_list.h"
#include "engine/capture/target.h"
#include "engine/events/event_spec.h"
#include "engine/model/source.h"

#define FREQUENCY_MAX UINT64_MAX

enum { MAX_EVENT_LISTS = 256 };

/* The -e options, and the --filter after each. */
struct event_request {
    const char *lists[MAX_EVENT_LISTS], *filters[MAX_EVENT_LISTS];
    size_t count;
};

struct stack_request {
    enum stack_mode mode;
    uint32_t copy; /* bytes */
    /* What language runtimes need. */
    bool has_tops;           /* samples carry the innermost part of the stack, whatever the mode */
    struct walkers *walkers; /* that run before each sample; or NULL */
};

/* Zero means the default. */
struct capture_request {
    struct target_request target;
    uint64_t frequency, period;
    uint64_t usual_frequency; /* in place of the default one, and lowered as that is */
    size_t ring_size;
    uint64_t duration;
    struct stack_request stacks;
    uint64_t max_stack;
    bool watches_every_call; /* of allocators, however much that slows the target */
    bool reads_cmdlines; /* of programs as they start, since they may be gone when it is asked */
    bool switches;       /* tell when threads leave and enter CPUs, with their stacks */
    bool syscalls; /* the last of the lists of events is SYSCALL_EVENTS, and a timer may count them
                    */
    struct timing_limits timing_limits;
    struct event_request events;
    const char *weight;
    const char *sort_keys; /* as typed; only the strings that it names are fetched by probes */
    unsigned slowdown;     /* what the default frequency is divided by */
    bool on_clock;         /* the default event is known not to work */
    /* The walker that a program with this file name needs, or NULL. It may be NULL itself. */
    const struct walker *(*walker_for)(const char *file_name);
    struct walkers *walkers; /* where to load those; live_open() sets it */
};

/* Once the run has begun, it belongs to the reader thread. */
struct capture {
    struct capture_request request;
    struct target target;
    struct event_list *list;      /* NULL only when reopening has failed */
    struct event_list *old_list;  /* that `list` is replacing; or NULL */
    struct event_specs specs;     /* those of the request */
    struct timer *timer;          /* of its waits and system calls; or NULL */
    GPtrArray *additions;         /* struct addition, those that are running */
    size_t added_events;          /* in the whole run */
    GHashTable *topics;           /* the first number of each, by its addition's identity */
    struct kinds kinds;           /* by event number, as first opened */
    GByteArray *notes;            /* a batch: what was done differently from the request */
    struct cgroup_watch *cgroups; /* for a cgroup target; or NULL */
    struct strings *strings;      /* reads the paths that the request's tracepoints lack; or NULL */
    struct closing *closing;      /* of events that were removed; or NULL */
    bool avoids_threads;          /* the command would shed events that followed its threads */
    bool has_run;
    uint64_t fault_period; /* of `memory`, unless the request has a rate */
    bool is_hurried;       /* what is being opened traps from the first, so nothing is waited for */
    enum watch_level watch; /* which of the events of `allocations` are open, if it is running */
    /* Empties the rings and renews the target's family, while an opening waits. The reader's. */
    void (*keep_up)(void *reader);
    void *reader;
};

/* The events are running when it returns. Call capture_close() whether or not it succeeds. */
bool capture_open(struct capture *capture, const struct capture_request *request,
                  struct error *error);
void capture_close(struct capture *capture);

/*
 * Opens a new list, disabled, for the request and the additions as they are now. There must be no
 * list; if it fails there is none.
 */
bool capture_open_events(struct capture *capture, struct error *error);
/*
 * These two open further events on the list, disabled and incoming. If they fail, some may be left
 * on it. The first opens anew, for the request as it is now, the events that change with stacks.
 */
bool capture_open_replacements(struct capture *capture, struct error *error);
bool capture_open_addition(struct capture *capture, struct addition *addition, struct error *error);
/* Likewise for the events that are needed to watch all of the allocators' calls again. */
bool capture_open_watch(struct capture *capture, struct error *error);
/* Gives a kind to each event that has none yet: an addition's, or with NULL the request's. */
void capture_add_kinds(struct capture *capture, const struct addition *addition);

/* A timer, and the numbers under which the engine knows what it counts. */
struct running_timer {
    struct timer *timer;
    uint16_t topic; /* 0 for the request's */
    uint16_t entry; /* the event of entries to system calls; that of exits is the next */
};

/* The request's timer and those of the additions, in a new array of struct running_timer. */
GArray *capture_timers(const struct capture *capture);
/* Whether the request has a record written for each switch. */
bool capture_has_single_switches(const struct capture *capture);
/* The running addition that has, or NULL. */
const struct addition *capture_added_switches(const struct capture *capture);
/* Whether the request or a running addition has the event that holds this. */
bool capture_holds(const struct capture *capture, enum holding holds);
