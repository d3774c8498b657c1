/* Opens events on a target whose threads may be coming and going. */
#pragma once

#include "engine/capture/capture.h"

/*
 * Opens, disabled, the events of the capture's list that are not open yet. `target` is the
 * capture's, or one process of it. `threads` is the map of all its threads, which starts empty and
 * is filled if any event has it. It is no failure if they have all ended.
 */
bool attach_events(struct capture *capture, struct target *target, struct thread_map *threads,
                   struct error *error);
