/* Requests for Pyroscope's push API, within its default limits. See docs/pyroscope.md. */
#pragma once

#include "engine/query/snapshot.h"

/* Whether Pyroscope has a type of profile for this event of the source. */
bool pyroscope_takes(const struct source *source, size_t event);

/*
 * Returns the bodies of the requests for one interval, as GBytes; none if it has no samples. Both
 * snapshots have SHAPE_ARCHIVE. Held bytes are taken from `whole_run`, which may be NULL.
 * `wall_time` is the start of the interval, in nanoseconds since 1970.
 */
GPtrArray *pyroscope_requests(const struct snapshot *interval, const struct snapshot *whole_run,
                              uint64_t wall_time);
