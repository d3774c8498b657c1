/* Who calls a function, and whom it calls, from a snapshot of SHAPE_TREE. */
#pragma once

#include "engine/query/snapshot.h"

struct neighbour {
    uint32_t row;
    uint64_t weight; /* of the samples in which that call is on the stack, each counted once */
};

/*
 * The callers, or else the callees, of the function in `row`, heaviest first. The caller frees the
 * array of struct neighbour.
 */
GArray *neighbours_of(const struct snapshot *snapshot, size_t row, bool callers);
