/* Turns the buckets of the event "latency" into each row's percentiles and histogram. */
#pragma once

#include "engine/query/resolved_cell.h"

struct latencies {
    struct table buckets; /* by row and bucket */
};

void latencies_init(struct latencies *latencies);
void latencies_add(struct latencies *latencies, size_t row, const struct cell *cell);
void latencies_finish(struct latencies *latencies, struct snapshot *snapshot);
