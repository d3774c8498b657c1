/*
 * Makes a slice smaller by forgetting detail about its lightest cells. Every event's total stays
 * exact.
 */
#pragma once

#include "engine/store/profile.h"

/* Each step also takes those before it. Totals by function hold until the last. */
enum thinning_step {
    FORGET_INSTRUCTION,
    FORGET_CPU,
    FORGET_THREAD,
    FORGET_CALLERS,
    FORGET_PROCESS,
    FORGET_FUNCTION,
    THINNING_STEPS
};

/* What a frame that is only a label counts as, which decides the views that show it. */
enum label_role { AS_PLAIN, AS_MACHINERY, AS_RUNTIME, LABEL_ROLES };

/* Finds what stands in for frames, stacks and tasks. It is good until the next sweep. */
struct thinning {
    struct profile *profile;
    enum thinning_step step;
    GArray *frames, *stacks; /* by id, the id that stands for it, or 0 */
    GArray *path;
    /* The frames for a forgotten function, and for forgotten callers. */
    uint32_t other[LABEL_ROLES], thinned[LABEL_ROLES];
};

/* Starts at `step`, with no stand-ins known. It borrows the profile. */
void thinning_init(struct thinning *thinning, struct profile *profile, enum thinning_step step);
/* Frees its own lists. The stand-ins that it made stay in the profile. */
void thinning_destroy(struct thinning *thinning);

/* What stands for a sample's own frame at this step. */
uint32_t thinning_frame(struct thinning *thinning, uint32_t frame);
/* What stands for a task from FORGET_THREAD on. */
uint32_t thinning_task(struct thinning *thinning, uint32_t task);
/* The stack in which a frame named [thinned] stands for all that `outer` calls. `outer` may be 0.
 */
uint32_t thinning_callees(struct thinning *thinning, uint32_t outer);
/*
 * The same as the callers of a sample, where `outer` is 0 or an outer part of those that it has.
 * Its own frame stays the same in each view, and it keeps the function that its runtime was in.
 */
uint32_t thinning_callers(struct thinning *thinning, struct callchain callchain, uint32_t outer);

/* Returns the cell with the key that it is to have. */
typedef struct cell (*thinning_rule)(struct thinning *thinning, const struct cell *cell,
                                     const void *context);
/* Applies the rule to all cells of the slice, and tallies the samples that lose detail. */
void thinning_apply(struct thinning *thinning, struct slice *slice, thinning_rule rule,
                    const void *context);

/* Takes steps until the slice, which may be that of a paused store, has at most so many cells. */
void thin_slice(struct profile *profile, struct slice *slice, size_t most_cells);
/*
 * Of the details of latencies and waits in the sealed slices, thins all but the `most` that took
 * the most time, which must be fewer than there are. The next sweep frees their room.
 */
void thin_details(struct profile *profile, size_t most);
