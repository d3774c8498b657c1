/* The events that block requests are timed by. */
#pragma once

#include "engine/events/event_spec.h"

/*
 * If the specs sample every issue and every completion, this adds the tracepoints of a request's
 * other steps, and has all of them follow CPUs. `period` is that of specs without one, or 0.
 */
void block_complete_specs(struct event_specs *specs, uint64_t period);
