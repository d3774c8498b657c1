/* Adds up the time that the probes on allocators take from the target. */
#pragma once

#include "engine/model/overhead.h"

enum { HIT_BUCKETS = 256 };

/* It starts as zeroes, but for `units`. Threads, and CPUs, with the same low bits share a bucket.
 */
struct heap_hits {
    struct unit_costs units;
    double by_thread[HIT_BUCKETS], by_cpu[HIT_BUCKETS]; /* nanoseconds */
    uint64_t asked_at[HIT_BUCKETS]; /* by thread, when it last entered an allocator */
    double trap;                    /* about the least time from there to the next hit */
    bool has_overflowed;            /* so hits have gone uncounted */
};

/*
 * Counts a sample of `allocations`. False if it tells nothing, since it was taken at a jump that
 * then went another way.
 */
bool heap_hits_admit(struct heap_hits *hits, const struct sample_record *sample);
/* The most that a thread or a CPU has lost in the `span` since the last call. It starts afresh. */
uint64_t heap_hits_take(struct heap_hits *hits, uint64_t span);
