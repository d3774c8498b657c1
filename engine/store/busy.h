/*
 * The target's time on CPUs through the run, in steps that double as the run grows. Slices are too
 * long to tell what ran beside a brief process, and a report has only one.
 */
#pragma once

#include <stdint.h>

enum { BUSY_STEPS = 2048 };

/* It starts as zeroes. */
struct busy_time {
    unsigned doublings;
    uint64_t in[BUSY_STEPS];
};

enum { FIRST_BUSY_STEP_BITS = 23 /* 8 ms */ };

static inline uint64_t busy_time_step(const struct busy_time *busy)
{
    return UINT64_C(1) << (FIRST_BUSY_STEP_BITS + busy->doublings);
}

/* Makes the steps long enough to hold `time`, which counts from the start of the run. */
void busy_time_reach(struct busy_time *busy, uint64_t time);
/* Adds `amount` evenly between the two times. */
void busy_time_spread(struct busy_time *busy, uint64_t from, uint64_t to, uint64_t amount);

/* Adds the time on a CPU that a sample at `time` stands for. */
static inline void busy_time_add(struct busy_time *busy, uint64_t time, uint64_t amount)
{
    if (time / busy_time_step(busy) >= BUSY_STEPS)
        busy_time_reach(busy, time);
    busy->in[time / busy_time_step(busy)] += amount;
}
