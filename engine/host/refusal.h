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

/*
 * Sets the error from errno, after perf_event_open(2) failed for the event `name` on `tid`, which
 * is -1 for a whole CPU. It leaves errno as it was, and returns false.
 */
bool refusal_explain(struct error *error, const char *name, const struct perf_event_attr *attr,
                     int32_t tid);
/* The same, after a ring of `size` bytes could not be mapped. */
bool refusal_explain_ring(struct error *error, size_t size);
