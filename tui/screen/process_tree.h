/* Puts the rows of the Processes view under their parents. */
#pragma once

#include "tui/screen/canvas.h"
#include "tui/table/listing.h"

/* It starts as zeroes. */
struct process_tree {
    GHashTable *toggled; /* the serial numbers of those that are not as `is_all_folded` says */
    bool is_all_folded;  /* but for the roots */
    struct process_node *nodes; /* by row */
};

void process_tree_destroy(struct process_tree *tree);
/*
 * Reorders a listing of a process tree's snapshot. Siblings keep their order, or by change take
 * that of the first rows of their branches. The ancestors of what
 * is listed are added, and unless `ignores_folds`, what is under a folded process is left out.
 */
void process_tree_arrange(struct process_tree *tree, struct listing *listing, bool ignores_folds);
/* These two take effect at the next arranging. This one folds a process, or unfolds it. */
void process_tree_toggle(struct process_tree *tree, uint64_t serial);
void process_tree_fold_all(struct process_tree *tree, bool folded);

/* Draws the lines that lead to a listed row, in at most half of `width`. */
void process_tree_draw_branch(const struct process_tree *tree, const struct snapshot *snapshot,
                              size_t row, struct pen *pen, int width);
