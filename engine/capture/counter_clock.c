#include "engine/capture/counter_clock.h"

#include <assert.h>

#include "engine/base/clock.h"
#include "engine/model/generic.h"

/*
 * On a whole CPU the clock wakes it when idle, so it is no faster than the kernel's own tick; a
 * prime, so as not to beat with that. On threads it must be quicker, since it starts a whole period
 * in each.
 */
enum { FASTEST_ON_CPUS = 241, FASTEST_ON_THREADS = 4001 };

bool counter_needs_clock(const struct event *counter)
{
    return counter->attr.freq &&
           generic_hardware_event(counter->name, &counter->attr) == PERF_COUNT_HW_CPU_CYCLES;
}

struct event_spec counter_clock_spec(const struct event *counter)
{
    assert(counter->attr.freq && counter->attr.sample_freq);
    uint64_t fastest = counter->follows_threads ? FASTEST_ON_THREADS : FASTEST_ON_CPUS;
    struct event_spec clock = {
        .name = "the clock beside cycles",
        .attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK),
        .cpus = counter->cpus,
    };
    clock.attr.sample_period = SECOND / MIN(counter->attr.sample_freq, fastest);
    clock.attr.exclude_user = counter->attr.exclude_user;
    clock.attr.exclude_kernel = counter->attr.exclude_kernel;
    clock.attr.exclude_idle = 1;
    return clock;
}

void counter_clock_mark(struct event_list *list, const struct event *clock)
{
    decoder_layout(&list->decoder, clock->layout)->only_measures_time = true;
}
