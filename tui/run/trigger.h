/* The condition of --trigger: what it says, what it asks of a run, and whether it holds. */
#pragma once

#include "engine/query/snapshot.h"

enum trigger_metric {
    METRIC_NONE,
    METRIC_CPU,
    METRIC_CORES,
    METRIC_RATE,
    METRIC_P50,
    METRIC_P99,
    METRIC_MAX,
    METRIC_LONGEST_WAIT,
    METRIC_WAITING_THREADS,
};

struct trigger {
    enum trigger_metric metric;
    const char *name;   /* as the condition spells it */
    const char *reason; /* of the waits that count; NULL for all */
    bool above;
    double level; /* a time is in nanoseconds */
};

/* Reads a condition, such as p99>50ms. */
bool trigger_parse(const char *text, struct trigger *trigger);
/* Writes the condition in plain ASCII, as trigger_parse() reads it. */
void trigger_describe(const struct trigger *trigger, char *text, size_t size);
/* Finds the event that it is about. If the source has none, the error names the missing option. */
bool trigger_find_event(const struct trigger *trigger, const struct source *source, size_t *event,
                        struct error *error);
/* Whether it holds in an answer about that event, with no key or, if it has a reason, by that. */
bool trigger_holds(const struct trigger *trigger, const struct snapshot *snapshot);

/* Whether its level is a time. */
static inline bool trigger_is_of_time(const struct trigger *trigger)
{
    return trigger->metric == METRIC_P50 || trigger->metric == METRIC_P99 ||
           trigger->metric == METRIC_MAX || trigger->metric == METRIC_LONGEST_WAIT;
}

/* Whether it is about latency or waits, and not about the first event. */
static inline bool trigger_is_of_delay(const struct trigger *trigger)
{
    return trigger_is_of_time(trigger) || trigger->metric == METRIC_WAITING_THREADS;
}
