/* What is common to the events of waits, `off-cpu` and `wakeups`, wherever they come from. */
#pragma once

#include "engine/model/source.h"

/* Why a thread waited. */
enum reason {
    REASON_OTHER,
    REASON_CPU,
    REASON_THROTTLED,
    REASON_LOCK,
    REASON_SLEEP,
    REASON_DISK,
    REASON_NETWORK,
    REASON_PIPE,
    REASON_POLL,
    REASON_CHILD,
    REASON_MEMORY,
    REASONS
};

/* The value of the field `reason`. */
const char *reason_name(enum reason reason);

/* The event's field that was derived under this name, or NULL. */
const struct field *source_derived_field(const struct source *source, size_t event,
                                         const char *name);

/* Whether the event is one of waits, with their reasons and lengths. In files of 0.1 none is. */
static inline bool source_has_reasons(const struct source *source, size_t event)
{
    return event < source->event_count && source->events[event].detail == DETAIL_STATE &&
           source_derived_field(source, event, "reason");
}
