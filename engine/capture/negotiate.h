/* Finds the nearest thing to a wanted event that this kernel and this user's privileges allow. */
#pragma once

#include <linux/perf_event.h>

#include "engine/base/error.h"

struct wish {
    char *name;
    struct perf_event_attr attr;
    bool is_off_cpu;
    bool is_default; /* nobody asked for it by name, so cpu-clock may stand in */
};

/* Tries the event on one thread and CPU, changing it until it opens. Changes that show are noted.
 */
bool negotiate(struct wish *wish, int32_t tid, int cpu, GByteArray *notes, struct error *error);
/* Whether events may follow whole CPUs. */
bool may_watch_cpus(int cpu);

static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}
