/* Replayed calls of an allocator. */
#pragma once

#include "tests/support/replay.h"

/* A source of `allocations`, with all calls watched. Its stacks are "leak", "churn" and "cache". */
struct replay *heap_replay_new(void);
/* A call that returns `block`. */
void replay_malloc(struct replay *replay, int pid, const char *stack, uint64_t block,
                   uint64_t size);
void replay_free(struct replay *replay, int pid, uint64_t block);
