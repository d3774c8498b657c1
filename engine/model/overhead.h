/*
 * Estimates what being watched costs the target: how often each thing was done in its time, times
 * what that takes on this machine, as a share of its time on CPUs.
 */
#pragma once

#include "engine/model/record.h"

/* What the kernel does for viewer in the target's time. */
enum chore {
    CHORE_INTERRUPT, /* of a timer or a counter */
    CHORE_PROBE,     /* a trap into the kernel */
    CHORE_STEP, /* over a probed instruction, which a hypervisor intercepts like an interrupt */
    CHORE_HIT,  /* of an event, whether or not it is sampled */
    CHORE_RECORD,
    CHORE_FRAME,       /* of a call chain */
    CHORE_COPIED_BYTE, /* of a stack */
    CHORE_WALK,
    CHORE_WALKED_WORD,
    CHORE_TIMED_SYSCALL,
    CHORE_TIMED_WAIT,
    CHORES
};

/* What some things take on this machine, in nanoseconds. They differ most between machines. */
struct unit_costs {
    double interrupt, clock_reading;
};

/* What viewer itself has used so far, and what the overhead since the last such record needs. */
struct cost_record {
    struct record head; /* its `pid` is the process that a question is about, or 0 */
    uint64_t cpu_time, resident_bytes;
    struct unit_costs units;
    uint64_t span;        /* since the last; 0 if there is to be no estimate */
    uint64_t target_time; /* on CPUs in that span, of that process or else of the target; or 0 */
    uint64_t busy_time, idle_time; /* of all CPUs */
};

/* Nanoseconds, which add up over spans. Both are 0 where there is no estimate. */
struct overhead {
    uint64_t lost, out_of;
};

/* From this percentage on, watching is dear. */
enum { DEAR_OVERHEAD = 5 };

/* Counts the writing of a sample, with its stack. */
void overhead_count_record(uint64_t counts[CHORES], const struct sample_record *sample);
/* Counts that and the trap, for a sample of `allocations`. */
void overhead_count_heap_call(uint64_t counts[CHORES], const struct sample_record *sample);
/* The nanoseconds that they take. */
double overhead_of_chores(const uint64_t chores[CHORES], const struct unit_costs *units);
/* For the span of `reading`, in which viewer itself has run for `own_time`. */
struct overhead overhead_estimate(const uint64_t chores[CHORES], const struct cost_record *reading,
                                  uint64_t own_time);

static inline void overhead_add(struct overhead *sum, struct overhead more)
{
    sum->lost += more.lost;
    sum->out_of += more.out_of;
}

/* There must be an estimate. */
static inline double overhead_percent(struct overhead overhead)
{
    return 100 * (double)overhead.lost / (double)overhead.out_of;
}
