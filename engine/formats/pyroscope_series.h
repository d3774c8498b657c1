/* The samples of one event, added up by service and stack, and written as small pprof profiles. */
#pragma once

#include "engine/query/archive.h"

/*
 * A profile may have 4 MiB, but Pyroscope's rate limiter never admits a request whose profiles
 * have over 2 MiB in all. Both count bytes before compression.
 */
enum { MOST_REQUEST_BYTES = 2 * 1000 * 1000 };

struct series {
    char *service;
    struct table stacks; /* private to pyroscope_series.c */
    uint64_t weight;
};

/* What the values of a profile are. */
struct profile_heading {
    const char *sample_type, *unit;
    const char *period_type; /* in the same unit; or NULL */
    uint64_t period, wall_time, duration;
};

/* Returns a struct series for each service, the heaviest first. They point into the snapshot. */
GPtrArray *series_collect(const struct snapshot *snapshot, size_t event);
/*
 * Returns the series as gzipped pprof, and its `size` before compression. The lightest stacks are
 * folded into one where a limit demands it, so the total is exact.
 */
GBytes *series_write(const struct series *series, const struct snapshot *snapshot,
                     const struct profile_heading *heading, size_t *size);
