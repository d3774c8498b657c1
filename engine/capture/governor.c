#include "engine/capture/governor.h"

#include <glib.h>

#include "engine/base/clock.h"
#include "engine/model/source.h"

/* Reading a large file's names takes a second or two, and no rate would change that. */
enum { SECONDS_TO_LOWER = 3, SECONDS_TO_RAISE = 30, MOST_SLOWDOWN = 32 };

#define AIM (0.8 * BUDGET_PERCENT)

/* Extends the streak with a second that had this cost. */
static void count_second(struct governor *governor, double cost)
{
    if (cost > BUDGET_PERCENT)
        governor->streak = MAX(governor->streak, 0) + 1;
    else if (2 * cost < AIM)
        governor->streak = MIN(governor->streak, 0) - 1;
    else
        governor->streak = 0;
    governor->least = governor->streak > 1 ? MIN(governor->least, cost) : cost;
}

unsigned governor_review(struct governor *governor, uint64_t now, uint64_t cpu_time,
                         unsigned slowdown)
{
    if (now - governor->at < SECOND)
        return slowdown;
    double percent = 100 * (double)(cpu_time - governor->cpu_time) / (double)(now - governor->at);
    count_second(governor, percent);
    governor->at = now;
    governor->cpu_time = cpu_time;
    if (governor->streak == -SECONDS_TO_RAISE) {
        governor->streak = 0;
        return MAX(1, slowdown / 2);
    }
    if (governor->streak == SECONDS_TO_LOWER) {
        governor->streak = 0;
        /* Half the rate is taken to cost half as much. */
        while (governor->least > AIM && slowdown < MOST_SLOWDOWN) {
            governor->least /= 2;
            slowdown *= 2;
        }
    }
    return slowdown;
}
