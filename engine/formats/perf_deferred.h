/*
 * Deferred stacks, as in `perf record --call-graph fp,defer`. A sample's user stack comes later, in
 * a record of its own. The sample waits for it, and to keep the order so does all that follows.
 */
#pragma once

#include "engine/capture/decode.h"

struct perf_deferred {
    GQueue records;      /* in order */
    GHashTable *waiting; /* a tid to those of its samples that wait, which all have one cookie */
    size_t bytes;
    uint64_t given_up; /* samples that too many records piled up behind */
};

/* Starts with no record held. */
void perf_deferred_init(struct perf_deferred *deferred);
/* Drops the records that are still held. */
void perf_deferred_destroy(struct perf_deferred *deferred);
/* Keeps a copy of the record if it has to wait, and then returns true. `cookie` is that of a sample
 * whose user stack is deferred, and otherwise 0. */
bool perf_deferred_hold(struct perf_deferred *deferred, const struct record *record,
                        uint64_t cookie);
/* Gives the chain to the samples that wait for it. */
void perf_deferred_complete(struct perf_deferred *deferred, const struct deferred_chain *chain);
/* Moves the oldest record to `out`, which has RECORD_MAX_SIZE bytes. False when there is none, or
 * it must wait. With `is_at_end`, nothing waits. */
bool perf_deferred_take(struct perf_deferred *deferred, bool is_at_end, struct record *out);
