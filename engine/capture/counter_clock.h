/* The clock that runs beside a counter of cycles, and measures the time that its samples stand for.
 */
#pragma once

#include "engine/capture/event_list.h"
#include "engine/events/event_spec.h"

/* Whether the event is cycles at a frequency. */
bool counter_needs_clock(const struct event *counter);
/* The clock for such an event. It goes on the same threads, under the same event number. */
struct event_spec counter_clock_spec(const struct event *counter);
/* Has the clock's samples decoded as RECORD_CPU_TIME. */
void counter_clock_mark(struct event_list *list, const struct event *clock);

static inline bool is_counter_clock(const struct event_list *list, const struct event *event)
{
    return decoder_layout(&list->decoder, event->layout)->only_measures_time;
}
