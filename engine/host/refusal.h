/* Turns the kernel's refusals into the setting behind them and the smallest remedy. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "engine/base/error.h"

/* Whether the kernel accepts the event. Leaves errno set if not. */
bool event_opens(struct perf_event_attr attr, int32_t tid, int cpu);

/* The value of kernel.perf_event_paranoid. */
int paranoid_level(void);
/* How to reach what `level` of kernel.perf_event_paranoid allows. Free with g_free(). */
char *paranoid_remedy(int level);

/* Both explain errno, leave it as it was, and return false. */
bool refusal_explain(struct error *error, const char *name, const struct perf_event_attr *attr,
                     int32_t tid);
bool refusal_explain_ring(struct error *error, size_t size);
