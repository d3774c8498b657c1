/* The order in which a tree's calls are listed, on the screen and in a text report. */
#pragma once

#include "engine/query/snapshot.h"
#include "tui/run/settings.h"

/* One line of the tree. */
struct branch {
    uint32_t call, indent;
    bool is_open;
};

/*
 * Appends a branch for each call under `parent` that the threshold and the limit of `graph` let
 * through. The heaviest comes last, to be taken off the stack first.
 */
void branches_push_children(GArray *stack, const struct call *calls, struct branch parent,
                            const struct call_graph *graph);
