/* Times each entry up to its exit, and counts that in the event "latency". */
#pragma once

#include "engine/ingest/ingest.h"

/* What is kept of a call to a function in user code, in the profile's `timed_calls`. */
struct timed_call {
    struct open_call call;
    struct open_entry entry;
};

/* `cell` is the sample's own. */
void latency_follow(struct profile *profile, struct thread *thread,
                  const struct sample_record *sample, struct cell cell);
/* After lost records, an exit could be taken for an earlier entry's. */
void latency_forget(struct profile *profile);

/* Puts the cell in the bucket of that latency. */
struct cell cell_with_latency(struct cell cell, uint64_t span);

/* The longest latency in a cell, to five digits. */
static inline uint64_t cell_peak(const struct cell *cell)
{
    float peak;
    memcpy(&peak, &(uint32_t){cell_peak_bits(cell) << 7}, sizeof peak);
    return (uint64_t)MIN(peak, 1e18F);
}
