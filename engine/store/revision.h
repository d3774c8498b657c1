/*
 * A wait counts in each slice that it spans, but its length and its waker are known only when it
 * ends. A revision gathers what has been learnt during a slice about earlier ones, and rewrites
 * their cells in one pass. Each thread's time in each slice stays the same.
 */
#pragma once

#include "engine/store/profile.h"

struct revision {
    struct table threads; /* what there is to do for each */
    uint64_t earliest;    /* slices that end by then need no look */
    bool has_moves;
};

/* Starts with nothing to do. */
void revision_init(struct revision *revision);
/* Drops what has not been applied. */
void revision_destroy(struct revision *revision);

/*
 * The ongoing cells of the thread and event of `ended` are to get its detail, its stack and its
 * peak. None of them is older than `since`, which counts from the start of the run.
 */
void revision_end_wait(struct revision *revision, const struct profile *profile, struct cell ended,
                       uint64_t since);
/* `wait` is to take its weight from the latest time that its thread ran, in sealed slices. */
void revision_add_wait(struct revision *revision, const struct profile *profile, struct cell wait,
                       uint64_t since);
/* Does all that, and starts afresh. The store must not be paused. */
void revision_apply(struct revision *revision, struct profile *profile);
/* Visits the cells that it keeps, so that their ids stay good. */
void revision_visit_cells(struct revision *revision, void (*visit)(void *context, struct cell *),
                          void *context);
