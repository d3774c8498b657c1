/*
 * Makes the tables smaller, where thinning.c makes a slice so. The stacks, frames and tasks with
 * the fewest and oldest samples lose them to stand-ins, so that a sweep can free them. A stack
 * keeps the outer part that it shares with others. Every event's total stays exact.
 */
#pragma once

#include "engine/ingest/ingest.h"
#include "engine/store/thinning.h"

/*
 * Aims at tables of `bytes`. `step` says how vague the stand-ins are, from FORGET_CALLERS on. The
 * store must be paused, and just swept.
 */
void prune(struct ingest *ingest, size_t bytes, enum thinning_step step);
