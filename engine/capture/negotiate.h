/* Finds the nearest thing to a wanted event that this kernel and this user's privileges allow. */
#pragma once

#include "engine/events/event_spec.h"

/*
 * Tries the event on one thread and CPU, changing it until it opens. Changes that show are noted.
 */
bool negotiate(struct event_spec *spec, int32_t tid, int cpu, GByteArray *notes,
               struct error *error);
/* Whether events may follow whole CPUs. */
bool may_watch_cpus(int cpu);

/* Makes a default spec one for cpu-clock. */
void spec_for_clock(struct event_spec *spec);
