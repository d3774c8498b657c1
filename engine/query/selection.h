/* The part of the store that a query is about. */
#pragma once

#include "engine/query/query.h"

struct selection {
    struct profile *profile;
    const struct query *query;
    const struct slice *first, *end;
    uint64_t from, to;
};

/* Fills in the cell's subject. False when the query's filters leave the cell out. */
bool selection_admits(const struct selection *selection, const struct cell *cell,
                      struct subject *subject);

/* Cells point all over memory. Fetching ahead is what keeps a large query quick.
 * Unless this is inlined early, gcc finds that it has no effect and drops it. */
__attribute__((always_inline)) static inline void
selection_prefetch(const struct selection *selection, const struct slice *slice, size_t index)
{
    enum { AHEAD = 8 };
    const struct stacks *stacks = &selection->profile->stacks;
    if (index + 2 * AHEAD >= slice->cell_count)
        return;
    __builtin_prefetch(stacks_at(stacks, slice->cells[index + 2 * AHEAD].stack));
    const struct frame *frame =
        stacks_frame(stacks, stacks_at(stacks, slice->cells[index + AHEAD].stack)->frame);
    __builtin_prefetch(&frame->naming);
    __builtin_prefetch(&frame->kind);
}
