/* The event `allocations`, as probes on every allocator that the target uses. */
#pragma once

#include "engine/events/event_spec.h"

/* Adds the specs, which count as one event. Their raw data is a struct heap_call. */
bool allocators_add(struct event_specs *specs, struct error *error);
