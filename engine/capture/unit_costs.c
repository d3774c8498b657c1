#include "engine/capture/unit_costs.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "engine/base/clock.h"

enum { TRIALS = 9, READINGS = 32 };
enum { TIMER_DELAY = 40000, TIMER_PATIENCE = 30000 /* nanoseconds */ };

static int compare_times(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* A trial in which the thread was preempted does not move it. */
static double median(uint64_t times[TRIALS])
{
    qsort(times, TRIALS, sizeof *times, compare_times);
    const uint64_t *middle = &times[TRIALS / 2];
    return (double)*middle;
}

/* The clock jumps while the thread is interrupted. */
static uint64_t time_interrupt(int timer)
{
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = TIMER_DELAY}, NULL);
    uint64_t last = clock_read(CLOCK_MONOTONIC), longest = 0;
    for (uint64_t end = last + TIMER_DELAY + TIMER_PATIENCE; last < end;) {
        uint64_t now = clock_read(CLOCK_MONOTONIC);
        longest = MAX(longest, now - last);
        last = now;
    }
    return longest;
}

static uint64_t time_readings(void)
{
    uint64_t start = clock_read(CLOCK_MONOTONIC), end = start;
    for (size_t i = 0; i < READINGS; i++)
        end = clock_read(CLOCK_MONOTONIC);
    return end - start;
}

struct unit_costs unit_costs_measure(void)
{
    uint64_t interrupts[TRIALS], readings[TRIALS];
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    for (size_t i = 0; i < TRIALS; i++) {
        interrupts[i] = time_interrupt(timer);
        readings[i] = time_readings();
    }
    close(timer);
    return (struct unit_costs){.interrupt = median(interrupts),
                               .clock_reading = median(readings) / READINGS};
}
