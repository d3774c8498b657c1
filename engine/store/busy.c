#include "engine/store/busy.h"

#include <glib.h>

void busy_time_reach(struct busy_time *busy, uint64_t time)
{
    while (time / busy_time_step(busy) >= BUSY_STEPS) {
        for (size_t i = 0; i < BUSY_STEPS; i++)
            busy->in[i] = i < BUSY_STEPS / 2 ? busy->in[2 * i] + busy->in[2 * i + 1] : 0;
        busy->doublings++;
    }
}

void busy_time_spread(struct busy_time *busy, uint64_t from, uint64_t to, uint64_t amount)
{
    busy_time_reach(busy, to);
    uint64_t step = busy_time_step(busy);
    for (uint64_t at = from; at < to;) {
        uint64_t length = MIN(to - at, step - at % step);
        busy->in[at / step] +=
            (uint64_t)((double)MIN(amount, INT64_MAX) * (double)length / (double)(to - from));
        at += length;
    }
}
