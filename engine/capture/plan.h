/* What to ask the kernel for: rates, stacks and the size of the rings. */
#pragma once

#include "engine/capture/capture.h"
#include "engine/capture/negotiate.h"

enum { SMALLEST_RING = 512 * 1024 /* what any user may lock for each CPU */ };

/* The ring that would ride out the reader's delays, with the events and stacks wanted now. */
size_t plan_ring_size(const struct capture *capture);
/*
 * Gives an addition's specs, or with NULL the capture's own, their rates and stacks. Returns a
 * GArray of struct event_spec, in the order of their event numbers. The rings must be mapped.
 */
GArray *plan_events(const struct capture *capture, const struct addition *addition);
/* Whether the number of records follows from a rate that viewer chose. */
bool plan_has_default_rate(const struct capture *capture);
/* An event through which BPF programs write to the rings. */
struct event_spec plan_output(const char *name);
/*
 * Whether the timer of an addition, or with NULL the request's, takes stacks. If so, it adds what
 * they need to `attr`.
 */
bool plan_timer_stacks(const struct capture *capture, const struct addition *addition,
                       struct perf_event_attr *attr);
