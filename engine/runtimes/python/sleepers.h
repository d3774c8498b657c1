/* Walks threads that were found asleep. Their frames are still those of that time. */
#pragma once

#include "engine/runtimes/python/build.h"
#include "engine/runtimes/runtime.h"

/* A process's thread states, which are listed once for all the threads of a scan. */
struct python_sleepers {
    GArray *threads; /* NULL at first */
    uint64_t used_at;
    size_t walked;
};

void python_sleepers_destroy(struct python_sleepers *sleepers);
/*
 * Fills in the words of a walk that has its settings and its memory. False when the thread has no
 * state, or has moved. `is_in_loop` is whether the interpreter loop is among its native frames.
 */
bool python_walk_sleeper(struct python_sleepers *sleepers, const struct runtime_sample *sample,
                         bool is_in_loop, struct walk *walk);
