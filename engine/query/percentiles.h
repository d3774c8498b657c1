/* Turns the buckets of an event with DETAIL_LATENCY into each row's percentiles and histogram. */
#pragma once

#include "engine/query/resolved_cell.h"

struct latencies {
    struct table buckets; /* by row and bucket */
};

/* Starts with no buckets. latencies_finish() frees them. */
void latencies_init(struct latencies *latencies);
/* Counts a cell of an event with DETAIL_LATENCY for one of the snapshot's rows. */
void latencies_add(struct latencies *latencies, size_t row, const struct cell *cell);
/* Gives the snapshot its `latencies`, if its source has such an event. All rows must be there. */
void latencies_finish(struct latencies *latencies, struct snapshot *snapshot);
