/*
 * Leader sampling, as in `perf record -e '{a,b}:S'`. A sample of the leader carries the count so
 * far of each event in its group. Each event that has advanced gets a sample of its own in the same
 * place, which weighs the difference.
 */
#pragma once

#include "engine/capture/decode.h"

struct perf_counts {
    struct table previous;        /* the last count of each counter */
    struct sample_record *leader; /* a copy */
    struct sample_extras extras;  /* its counts are those that are left */
};

/* Starts with every counter at 0. */
void perf_counts_init(struct perf_counts *counts);
/* Frees what it holds, but not the structure itself. */
void perf_counts_destroy(struct perf_counts *counts);
/* False when the sample has no counts, and stands for itself. Otherwise the raw record must stay
 * where it is until perf_counts_next() returns false. */
bool perf_counts_begin(struct perf_counts *counts, const struct sample_record *sample,
                       const struct sample_extras *extras);
/* Writes the next sample to `out`, which has RECORD_MAX_SIZE bytes. False when there is none. */
bool perf_counts_next(struct perf_counts *counts, const struct decoder *decoder,
                      struct sample_record *out);
