/* Builds the tree of calls between a snapshot's rows. Total weights and all stack views come from
 * it. */
#pragma once

#include "engine/query/grouping.h"

struct call_tree {
    struct grouping *grouping;
    struct table nodes; /* by parent and row */
    struct table known; /* by stack and context, to its node */
    GArray *unknown;    /* scratch: stacks on the way to a known one */
    bool has_task_keys, has_inlined;
};

void call_tree_init(struct call_tree *tree, struct grouping *grouping);
void call_tree_add(struct call_tree *tree, const struct subject *subject);
/* Fills in each row's total and, for SHAPE_TREE, the snapshot's calls. Frees the rest. */
void call_tree_finish(struct call_tree *tree);
