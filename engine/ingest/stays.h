/*
 * A thread's stay in one state, as the event "off-cpu" counts it, whether it is known from switches
 * or from the kernel's sums. A wait is one sample, in the slice where it began, and weighs in each
 * slice that it spans. Its cells are marked as ongoing until it ends, and are rewritten then.
 */
#pragma once

#include "engine/ingest/reasons.h"
#include "engine/ingest/tracker.h"
#include "engine/store/revision.h"
#include "engine/store/wait_details.h"

/* What the cells of a wait have in their key. */
struct wait {
    struct callchain stack;
    uint32_t detail; /* with its state, and without a bucket */
    uint16_t cpu;
};

struct stay {
    uint64_t since;  /* it is charged up to here */
    uint64_t length; /* up to there */
    struct wait wait;
    enum thread_state state;
    bool has_met_gap; /* so time in no known state is time that is left out */
    bool is_counted;  /* as one sample */
    bool is_ongoing;  /* in the cells of earlier slices */

    /* With switches. */
    struct callchain next_stack;
    bool is_presumed;               /* the state is from a scan of /proc */
    bool is_read;                   /* /proc has told what there is to tell of the wait */
    uint64_t read_from, read_until; /* when it was last read, if that has not been used; or 0 */
    uint32_t read_detail;
    uint64_t read_again; /* no sooner */

    /* With sums. Then `since` is the start of the slice, or of what is known of the thread. */
    bool is_timed;
    bool is_swept;   /* in this slice */
    bool was_missed; /* by the last sweep */
    uint64_t waited; /* in this slice, and beyond the length of the last */
    uint64_t ran;    /* in sealed slices */
    uint64_t began;  /* the present wait, as the latest sweep has it */
};

/* What gives a wait the values of its fields. It starts as zeroes. */
struct wait_namer {
    struct reasons reasons;
    uint16_t fields[WAIT_FIELDS]; /* their numbers */
};

/* The state of the tracker. */
struct stays {
    struct wait_namer namer;
    struct blocked_calls *calls; /* or NULL */
    struct revision *revision;   /* or NULL */
    uint32_t plain[STATES];      /* the detail of a wait of which only the state is known; or 0 */
    uint64_t unfollowed;         /* nanoseconds that are left out and not yet in TALLY_UNFOLLOWED */
    bool is_timed;               /* sums have come */
    bool has_swept;              /* in this slice */
    /* Where the switches are a topic's: whether it runs now, for which process, and since when. */
    bool is_on;
    int32_t pid;
    uint64_t since;
};

static inline struct stays *stays_of(const struct tracker *tracker)
{
    return tracker->state;
}

/*
 * Gives its fields to the event that is about to be added for the tracker and the topic, unless it
 * is there. `other` is what the other thread is called. Returns whether the event can be had.
 */
bool waits_declare(struct kinds *kinds, const struct tracker_type *type, unsigned topic,
                   const char *other);
/* The id of these values of the fields of the tracker's event. */
uint32_t wait_fields_add(struct wait_namer *namer, const struct tracker *tracker,
                         const uint64_t values[WAIT_FIELDS]);
/* The same for what the kernel says of a wait, which may be going on. It also sets `cause`. */
uint32_t wait_fields_of(struct wait_namer *namer, const struct tracker *tracker,
                        const struct timing *timing, struct cause *cause);

/* The thread's stay, which is made if it has none. */
struct stay *stay_of(const struct tracker *tracker, struct thread *thread);
/* The cell, without samples, of a wait that has been `length` long, and may be going on. */
struct cell wait_cell(const struct tracker *tracker, struct thread *thread, struct wait wait,
                      uint64_t length, bool is_ongoing);
/* Counts waits or time on the CPU in the open slice. */
void wait_count(const struct tracker *tracker, struct cell cell, uint64_t samples, uint64_t time);
/* Counts `time` more of the thread's stay, which has its `length` already, and may go on. */
void stay_count(const struct tracker *tracker, struct thread *thread, uint64_t time, bool goes_on);
/* Gives the cells that the stay has in earlier slices what is known of it now. */
void stay_revise(const struct tracker *tracker, struct thread *thread, bool goes_on);
/* The revision that the tracker applies at the end of the slice. */
struct revision *stays_revision(const struct tracker *tracker);
/* When the open slice began. */
uint64_t stays_slice_start(const struct tracker *tracker);
/* The part of a time up to `until` that can be charged: not in a sealed slice, nor in a gap. */
uint64_t stays_chargeable(const struct tracker *tracker, uint64_t from, uint64_t until);
/* Leaves the thread's time up to `until` out, and tallies it if a gap is the cause. */
void stay_skip(const struct tracker *tracker, struct stay *stay, uint64_t until);
