/* A timer takes stacks from within its hooks, whose frames say nothing of the thread. */
#pragma once

#include "engine/model/record.h"

/*
 * Takes them off the stack of a RECORD_TIMING, if it has one. `probes_switches`: waits end in a
 * probe, which has no frames, and not in a tracepoint.
 */
void hook_frames_remove(struct sample_record *record, bool probes_switches);
