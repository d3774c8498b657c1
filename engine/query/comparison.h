/* Weighs a snapshot's rows and calls in a baseline too. They are matched by their names. */
#pragma once

#include "engine/query/call_tree.h"
#include "engine/query/processes.h"
#include "engine/query/stack_coverage.h"

/*
 * Sets each row's `before`, adds rows that only the baseline has, and sets the snapshot's
 * comparison. It does nothing if the baseline is empty, or is another run while the query goes by
 * ids. `tree` is NULL unless the query is for one. Added rows get their processes if the
 * baseline is of this run.
 */
void comparison_add(struct grouping *grouping, struct table *tree,
                    const struct stack_coverage *coverage, struct row_processes *processes);
