/* The latest events, decoded: a snapshot whose rows are events, the newest first. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

/*
 * Fills in a snapshot of SHAPE_EVENTS with the latest few hundred that pass the filters and search.
 */
void events_build(struct snapshot *snapshot, const struct selection *selection);
