#include "engine/capture/counter_clock.h"

#include <assert.h>

#include "engine/base/clock.h"
#include "engine/capture/event_list.h"
#include "engine/events/generic.h"

/*
 * On a whole CPU the clock wakes it when idle, so it is no faster than the kernel's own tick; a
 * prime, so as not to beat with that. On threads it must be quicker, since it starts a whole period
 * in each.
 */
enum { FASTEST_ON_CPUS = 241, FASTEST_ON_THREADS = 4001 };

bool wish_needs_clock(const struct wish *wish)
{
    return wish->attr.freq &&
           generic_hardware_event(wish->name, &wish->attr) == PERF_COUNT_HW_CPU_CYCLES;
}

struct wish wish_for_counter_clock(const struct wish *counter, bool is_cpu_wide)
{
    assert(counter->attr.freq && counter->attr.sample_freq);
    uint64_t fastest = is_cpu_wide ? FASTEST_ON_CPUS : FASTEST_ON_THREADS;
    struct wish clock = {
        .name = "the clock beside cycles",
        .attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK),
        .cpus = counter->cpus,
    };
    clock.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_IP;
    clock.attr.sample_period = SECOND / MIN(counter->attr.sample_freq, fastest);
    clock.attr.exclude_user = counter->attr.exclude_user;
    clock.attr.exclude_kernel = counter->attr.exclude_kernel;
    clock.attr.exclude_idle = 1;
    return clock;
}
