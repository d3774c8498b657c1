/* The event `memory`, as the kernel's page faults. */
#pragma once

#include "engine/events/event_spec.h"

/* Adds the specs, which count as one event. */
void page_faults_add(struct event_specs *specs);
