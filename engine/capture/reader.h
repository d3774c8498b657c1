/* The reader thread's state, and how it moves records from the rings to the queue. */
#pragma once

#include <stdatomic.h>

#include "engine/capture/capture.h"
#include "engine/capture/gauges.h"
#include "engine/capture/governor.h"
#include "engine/capture/scan.h"
#include "engine/capture/scope.h"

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

    struct governor governor;
    struct cpu_map *first_cpus;
    GArray *homes;
    int hotplug;
    struct queue *queue;
    uint64_t end;        /* from --duration */
    uint64_t boot_start; /* the start on CLOCK_BOOTTIME */
    uint64_t reached;    /* everything before this has been sent */
    uint64_t last_gauges;
    uint64_t urgent_until; /* the engine is woken after each pass, and not only after each slice */
    int32_t own_pid;
    bool heard_samples, noted_multiplexing;
    uint64_t next_counter_check;
    bool may_have_lost; /* since the events' counters were last read */
    int change_bell;
    atomic_int wanted_stacks;     /* enum stack_mode */
    enum stack_mode usual_stacks; /* what turning them on means */
    bool needs_scan;              /* mappings or names may have been lost */
};

void reader_send_count(struct live *live, enum record_type type, uint64_t time, uint64_t count,
                       uint16_t event);
void reader_send_losses(struct live *live);
void reader_send_batch(struct live *live, const GByteArray *batch);
void reader_send_scanned(struct live *live, uint64_t deadline);
void reader_close_slice(struct live *live, uint64_t end, bool is_last);
void reader_advance(struct live *live, const struct cadence *cadence, uint64_t horizon);
