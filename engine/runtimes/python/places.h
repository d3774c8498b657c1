/* Finds the native frame that executes each run of Python frames (walk.h). */
#pragma once

#include "engine/runtimes/python/build.h"
#include "symbols/unwind.h"

struct python_places {
    const struct python_build *build;
    uint64_t bias;
    const struct trace *native;
    size_t runs; /* in all, or 0 if the chain is cut */

    /* Zeroes at the start. */
    size_t callees;      /* of the last run */
    size_t without_call; /* how many of the next runs have no call of the loop to be seen */
};

/*
 * Returns how many native frames are further in than the next run outwards. `entry` is the address
 * that the run has on the C stack, or 0.
 */
size_t python_place_run(struct python_places *places, uint64_t entry);
/* How many native frames there are up to and including the interpreter's innermost, or else 1. */
size_t python_place_innermost(const struct python_places *places);
