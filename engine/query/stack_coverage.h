/*
 * Stacks can be turned on and off during a run. A sample without one says nothing of its callers,
 * so in a range that has both sorts, Total and the calls are counted from those with stacks alone.
 * Cells tell the two apart by having callers, which holds through merging, thinning and saving.
 */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

struct stack_coverage {
    const struct source *source;
    uint64_t
        *weights; /* for each event, of its cells with stacks; NULL unless the range is mixed */
    uint64_t from, to; /* when there were stacks first and last, in whole slices */
};

/* Goes over the selected cells once, if the range is mixed. */
struct stack_coverage stack_coverage_measure(const struct selection *selection);
void stack_coverage_destroy(struct stack_coverage *coverage);

/* A wait whose stack is not known stands under a label that says so, and that misleads nobody. */
static inline bool cell_has_stack(const struct source *source, const struct resolved_cell *resolved)
{
    return !resolved->is_flat || (resolved->frame->kind == CODE_UNKNOWN &&
                                  source->events[resolved->cell->event].detail == DETAIL_STATE);
}

/* Whether the cell goes into Total and the calls. Of an event with no stack at all, each does. */
static inline bool stack_coverage_includes(const struct stack_coverage *coverage,
                                           const struct resolved_cell *resolved)
{
    return !coverage->weights || !coverage->weights[resolved->cell->event] ||
           cell_has_stack(coverage->source, resolved);
}

/* How much of an event's whole `weight` is included. */
uint64_t stack_coverage_weight(const struct stack_coverage *coverage, size_t event,
                               uint64_t weight);
/* Fills in what the snapshot's Totals are shares of, with a note if that is not everything. */
void stack_coverage_report(const struct stack_coverage *coverage, struct snapshot *snapshot);
