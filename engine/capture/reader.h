/* The reader thread's state, and how it moves records from the rings to the queue. */
#pragma once

#include <stdatomic.h>

#include "engine/capture/capture.h"
#include "engine/capture/gauges.h"
#include "engine/capture/governor.h"
#include "engine/capture/losses.h"
#include "engine/capture/repeats.h"
#include "engine/capture/scan.h"
#include "engine/capture/scope.h"
#include "engine/model/open_calls.h"

/* The kernel wakes the reader only when a ring is a quarter full. Passes in between let the engine
 * open the files of a short-lived process while it is still there. */
#define PASS_INTERVAL (250 * MILLISECOND)

struct live {
    struct source source;
    struct source on_clock;
    struct kinds clock_kinds;
    struct capture capture;
    struct scope *scope;
    struct scanner *scanner;
    struct gauges *gauges;
    struct losses losses;
    struct open_calls probed_calls;
    struct copies *copies[2]; /* for the list and the outgoing one, if they may repeat; or NULL */
    struct handover handover; /* while there is an outgoing list */

    struct governor governor;
    struct cpu_map *first_cpus;
    GArray *topology;
    int hotplug;
    struct queue *queue;
    uint64_t end;     /* from --duration */
    uint64_t reached; /* everything before this has been sent */
    uint64_t last_gauges;
    uint64_t urgent_until; /* the engine is woken after each pass, and not only after each slice */
    int32_t own_pid;
    bool heard_samples, noted_multiplexing;
    uint64_t next_counter_check;
    size_t added_threads; /* to the list, since it was opened */
    int change_bell;
    atomic_int wanted_stacks;     /* enum stack_mode */
    enum stack_mode usual_stacks; /* what turning them on means */
    bool needs_scan;              /* mappings or names may have been lost */
};

void reader_send_count(struct live *live, enum record_type type, uint64_t time, uint64_t count,
                       uint16_t event);
/* Says that records may be missing between the two times, and sees to what that needs. */
void reader_send_gap(struct live *live, uint64_t from, uint64_t until);
void reader_send_batch(struct live *live, const GByteArray *batch);
/* Sends what the scanner has found, waiting for the end of its scan until `deadline`. */
void reader_send_scanned(struct live *live, uint64_t deadline);
/* Sends everything from before `horizon`, with a tick at the end of each slice. */
void reader_advance(struct live *live, const struct cadence *cadence, uint64_t horizon);
/*
 * Sends what is left of the last slice, which ends at live->end. The events must be disabled;
 * `has_overrun` says that this happened after the end.
 */
void reader_finish(struct live *live, const struct cadence *cadence, bool has_overrun);
