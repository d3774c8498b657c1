/* The tree of calls between a snapshot's rows, which all stack views show. */
#pragma once

#include "engine/query/stack_sums.h"

/* Makes `nodes` a tree that has only its root. call_tree_finish() frees it. */
void call_tree_init(struct table *nodes);

/* Stack sums come in parts. Those of a baseline count as `before`. */
enum tree_part { TREE_SOME, TREE_LAST, TREE_BASELINE };

/*
 * Adds the path of each stack sum of the query's event, and makes rows for the callers. Paths that
 * find no room end in [thinned].
 */
void call_tree_add(struct table *nodes, const struct table *stack_sums, struct grouping *grouping,
                   enum tree_part part);
/* Gives the snapshot its calls, and frees the nodes. */
void call_tree_finish(struct table *nodes, struct snapshot *snapshot);
