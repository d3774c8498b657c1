#include "engine/capture/governor.h"

#include <glib.h>

#include "engine/base/clock.h"
#include "engine/model/source.h"

/* Reading a large file's names takes a second or two, and no rate would change that. */
enum { SECONDS_TO_LOWER = 3, SECONDS_TO_RAISE = 30, MOST_SLOWDOWN = 32 };

#define AIM (0.8 * BUDGET_PERCENT)

unsigned governor_review(struct governor *governor, uint64_t now, uint64_t cpu_time,
                         unsigned slowdown)
{
    if (now - governor->at < SECOND)
        return slowdown;
    double cost = 100 * (double)(cpu_time - governor->cpu_time) / (double)(now - governor->at);
    int streak = cost > BUDGET_PERCENT ? MAX(governor->streak, 0) + 1
                 : 2 * cost < AIM      ? MIN(governor->streak, 0) - 1
                                       : 0;
    *governor = (struct governor){now, cpu_time, streak > 1 ? MIN(governor->least, cost) : cost,
                                  streak % (streak > 0 ? SECONDS_TO_LOWER : SECONDS_TO_RAISE)};
    if (streak == -SECONDS_TO_RAISE)
        return MAX(1, slowdown / 2);
    for (; streak == SECONDS_TO_LOWER && governor->least > AIM && slowdown < MOST_SLOWDOWN;
         slowdown *= 2)
        governor->least /= 2;
    return slowdown;
}
