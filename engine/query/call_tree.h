/* The tree of calls between a snapshot's rows, which all stack views show. */
#pragma once

#include "engine/query/bundles.h"

void call_tree_build(const struct table *bundles, struct grouping *grouping);
