/* What to ask the kernel for: rates, stacks and the size of the rings. */
#pragma once

#include "engine/capture/capture.h"
#include "engine/capture/negotiate.h"

bool plan_has_exact_events(const struct capture *capture);
/* The ring that would ride out the reader's delays. */
size_t plan_ring_size(const struct capture *capture);
/* A GArray of struct event_spec, in the order of their event numbers. The rings must be mapped. */
GArray *plan_events(const struct capture *capture);
/* Whether the number of records follows from a rate that viewer chose. */
bool plan_has_default_rate(const struct capture *capture);
