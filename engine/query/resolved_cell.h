/* One cell, with what its ids stand for, as keys and filters look at it. */
#pragma once

#include "engine/query/snapshot.h"
#include "engine/store/cell_detail.h"
#include "engine/store/profile.h"
#include "engine/store/stack_view.h"

struct resolved_cell {
    const struct slice *slice;
    const struct cell *cell;
    const struct task *task;
    const struct frame *frame;
    uint32_t frame_id;
    uint32_t callers;
    uint32_t level; /* among the frame's lines, for a function that others are inlined into */
    uint16_t view;  /* enum stack_view */
    bool is_flat;   /* the sample was taken without a stack */
};

/* Puts the resolved cell at the callchain's innermost frame. */
static inline void resolved_move(const struct stacks *stacks, struct resolved_cell *resolved,
                                 struct callchain callchain)
{
    resolved->frame_id = callchain.frame;
    resolved->frame = stacks_frame(stacks, callchain.frame);
    resolved->callers = callchain.callers;
}

/* Moves the resolved cell to its frame's caller in its view, if it has one. */
static inline bool resolved_to_caller(const struct stacks *stacks, struct resolved_cell *resolved)
{
    struct callchain callchain = {resolved->frame_id, resolved->callers};
    if (!stack_view_step_out(stacks, resolved->view, &callchain))
        return false;
    resolved_move(stacks, resolved, callchain);
    return true;
}

/* The value of a tracepoint's field in the cell. */
struct value field_value(const struct profile *profile, const struct field *field,
                         const struct cell *cell);

/* Adds the cell's samples, weight and time on a CPU. The first two stop at their largest value. */
static inline void measure_add(struct measure *measure, const struct cell *cell)
{
    measure->samples = saturating_add(measure->samples, cell_samples(cell));
    measure->weight = saturating_add(measure->weight, cell->weight);
    if (cell->detail >> DETAIL_BITS)
        measure->cpu_time += cell_samples(cell) * cpu_time_decode(cell->detail);
}
