/* Groups the selected samples by the query's keys. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

/*
 * Fills in a snapshot of SHAPE_ROWS or SHAPE_TREE: rows, measures, totals, calls, the comparison
 * with a baseline, and the notes on missing names and cut stacks. Its tallies must be set.
 */
void rows_build(struct snapshot *snapshot, const struct selection *selection);
