/* Weighs a snapshot's rows and calls in a baseline too. They are matched by their names. */
#pragma once

#include "engine/query/call_tree.h"

/* `tree` is NULL unless the query is for one. */
void comparison_add(struct grouping *grouping, struct table *tree);
