/*
 * The event "wakeups": the threads that ended waits, with their stacks at that moment. Each weighs
 * the time that had been waited. The kernel samples them, so only their weights are estimates of
 * the whole, and not their numbers.
 */
#include "engine/ingest/ingest.h"
#include "engine/ingest/stays.h"

extern const struct tracker_type wakeups_tracker;

static bool declare_topic(struct kinds *kinds, unsigned topic)
{
    return kinds->has_timed_waits && kinds_at(kinds, topic)->has_own_switches &&
           waits_declare(kinds, &wakeups_tracker, topic, "woken");
}

static bool declare(struct kinds *kinds)
{
    return kinds->has_timed_waits && kinds->has_switches &&
           !kinds_at(kinds, kinds->events->len - 1)->topic &&
           waits_declare(kinds, &wakeups_tracker, 0, "woken");
}

static void hear_timing(struct tracker *tracker, struct thread *thread, const struct timing *timing)
{
    struct profile *profile = &tracker->ingest->profile;
    if (timing->message != MESSAGE_WAKEUP || timing->time < profile->cadence.start)
        return;
    struct cause cause;
    struct derived_sample sample = {
        .weight = MIN(timing->sum->time, timing->time - profile->cadence.start),
        .stack = timing->stack,
        .detail = wait_fields_of(tracker->state, tracker, timing, &cause),
        .cpu = timing->sum->key.cpu};
    tracker_count(tracker, thread, sample);
}

/* Each wake-up is whole in its record. */
static void forget(struct tracker *tracker G_GNUC_UNUSED, uint64_t time G_GNUC_UNUSED)
{
}

const struct tracker_type wakeups_tracker = {
    .name = "wakeups",
    .detail = DETAIL_FIELDS,
    .weighs_time = true,
    .state_size = sizeof(struct wait_namer),
    .declare = declare,
    .declare_topic = declare_topic,
    .hear_timing = hear_timing,
    .forget = forget,
};
