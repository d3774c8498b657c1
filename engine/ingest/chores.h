/* Tells from a live run's records what the kernel has done in the target's time. */
#pragma once

#include "engine/model/overhead.h"
#include "engine/model/source.h"

/* It starts as zeroes. */
struct chores {
    uint64_t counts[CHORES];
    uint64_t sampled_time; /* on CPUs, as far as the first event tells */
    uint64_t own_time;     /* viewer's, at the last reading */
    int32_t only_pid;      /* the process that a question is about, or 0 */
};

/* Takes in any record. */
void chores_count(struct chores *chores, const struct source *source, const struct record *record);
/* The overhead since the last reading. Counting starts again. */
struct overhead chores_settle(struct chores *chores, const struct cost_record *reading);
