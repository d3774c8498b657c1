/*
 * Takes in what the kernel has timed, and hands each sum to the trackers with its stack. Most sums
 * come without one, and get the stack that was last drawn at the same site of the same thread.
 */
#pragma once

#include "engine/model/record.h"
#include "engine/model/timing.h"
#include "engine/store/tasks.h"

struct ingest;

/* One sum, as a tracker hears it. */
struct timing {
    enum timing_message message;
    const struct timing_sum *sum;
    uint64_t time;          /* of its record, or when it ended if that is known */
    struct callchain stack; /* zeroes when none is known */
    uint16_t topic;         /* of the question that asked for it, or 0 */
    bool is_alone;          /* it is one occurrence, which ended at `time` */
};

/* Applies a RECORD_TIMING. One that is malformed is passed over. */
void timings_hear(struct ingest *ingest, const struct sample_record *record);
/* Calls `visit` for each stack that is kept for a thread's sites. It may change the stack. */
void timings_visit_stacks(struct tasks *tasks, void (*visit)(void *context, struct callchain *),
                          void *context);
