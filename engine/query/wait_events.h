/* The events that belong with an event of waits. Each function returns NO_EVENT if there is none.
 */
#pragma once

#include "engine/model/waits.h"

/* The event of waits in the same topic as `event`. */
static inline size_t source_waits_for(const struct source *source, size_t event)
{
    for (size_t other = 0; other < source->event_count; other++)
        if (source->events[other].detail == DETAIL_STATE &&
            source->events[other].topic == source->events[event].topic)
            return other;
    return NO_EVENT;
}

/* The event of wake-ups in the same topic as `event`. */
static inline size_t source_wakeups_for(const struct source *source, size_t event)
{
    for (size_t other = 0; other < source->event_count; other++)
        if (kind_is_wakeups(&source->events[other]) &&
            source->events[other].topic == source->events[event].topic)
            return other;
    return NO_EVENT;
}

/* The event that tells what threads run. The run's own is best, since it has all of the target. */
static inline size_t source_clock_for(const struct source *source, size_t event)
{
    for (size_t other = 0; other < source->event_count; other++) {
        const struct event_kind *kind = &source->events[other];
        if (kind_follows_time(kind) && (!kind->topic || kind->topic == source->events[event].topic))
            return other;
    }
    return NO_EVENT;
}
