/* Frees the tasks, stacks, frames, modules and details that nothing refers to any more. */
#pragma once

#include "engine/ingest/ingest.h"

/* The store must be paused. The stacks, frames and tasks that stay get new ids, in their order. */
void sweep(struct ingest *ingest);
