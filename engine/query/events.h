/* The latest events, decoded: a snapshot whose rows are events, the newest first. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

void events_build(struct snapshot *snapshot, const struct selection *selection);
