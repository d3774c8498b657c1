#include "engine/capture/counters.h"

#include "engine/model/batch.h"

#define LONG_ENOUGH (200 * MILLISECOND)

static bool is_on_hardware(const struct event *event)
{
    return event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT &&
           event->attr.sample_period > 1;
}

/* On a thread, each CPU's event is enabled wherever that runs. */
static uint64_t time_enabled(const struct event *event, struct event_reading reading)
{
    return reading.enabled / (uint64_t)(event->follows_threads ? MAX(event->cpus->count, 1) : 1);
}

bool counters_default_has_run(const struct capture *capture)
{
    if (!specs_at(&capture->specs, 0)->is_default)
        return false;
    uint64_t enabled = 0;
    for (size_t i = 0; i < capture->list->events->len; i++) {
        const struct event *event = event_list_at(capture->list, i);
        if (event->number == 0 && is_on_hardware(event))
            enabled += time_enabled(event, event_read(event));
    }
    return enabled >= LONG_ENOUGH;
}

bool counters_note_multiplexing(const struct capture *capture, GByteArray *notes)
{
    for (size_t i = 0; i < capture->list->events->len; i++) {
        const struct event *event = event_list_at(capture->list, i);
        /* On a thread, an event counts only on its own CPU. */
        bool is_telling =
            !event->follows_threads || event->cpus->count == capture->list->cpus->count;
        if (!is_on_hardware(event) || !is_telling)
            continue;
        struct event_reading reading = event_read(event);
        uint64_t enabled = time_enabled(event, reading);
        if (enabled >= LONG_ENOUGH && reading.running < enabled / 10 * 9) {
            batch_note(notes, "multiplexed",
                       "ask for fewer hardware events; put those that you compare in a {group}",
                       "%s is on a counter only %lu%% of the time: its shares hold, but its totals "
                       "are low",
                       event->name, reading.running * 100 / enabled);
            return true;
        }
    }
    return false;
}
