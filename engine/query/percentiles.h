/* Turns the buckets of latencies or of waits into each row's percentiles and histogram. */
#pragma once

#include "engine/query/resolved_cell.h"

struct latencies {
    struct table buckets; /* by row and bucket */
};

/* Starts with no buckets. latencies_finish() frees them. */
void latencies_init(struct latencies *latencies);
/* Counts a cell that has a bucket for one of the snapshot's rows. */
void latencies_add(struct latencies *latencies, size_t row, const struct cell *cell);
/* Returns the figures of so many rows, to be freed with g_free(); or NULL if they are not wanted.
 */
struct latency *latencies_finish(struct latencies *latencies, size_t rows, bool are_wanted);
