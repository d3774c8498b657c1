/* The clock that runs beside a counter of cycles, and measures the time that its samples stand for.
 */
#pragma once

#include "engine/events/wish.h"

/* Whether the wish, as the kernel has accepted it, is for cycles at a frequency. */
bool wish_needs_clock(const struct wish *wish);
/* The clock for such a wish. It goes on the same CPUs and threads, under the same event number. */
struct wish wish_for_counter_clock(const struct wish *counter, bool is_cpu_wide);

static inline bool attr_only_measures_time(const struct perf_event_attr *attr)
{
    return attr_is_clock(attr) && !(attr->sample_type & PERF_SAMPLE_IP);
}
