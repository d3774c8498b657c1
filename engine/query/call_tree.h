/* The tree of calls between a snapshot's rows, which all stack views show. */
#pragma once

#include "engine/query/stack_sums.h"

void call_tree_init(struct table *nodes);
void call_tree_add(struct table *nodes, const struct table *stack_sums, struct grouping *grouping,
                   bool as_baseline);
/* Gives the snapshot its calls, and frees the nodes. */
void call_tree_finish(struct table *nodes, struct snapshot *snapshot);
