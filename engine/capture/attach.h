/* Opens a capture's events on a target whose threads may be coming and going. */
#pragma once

#include "engine/capture/capture.h"

/*
 * Opens them disabled. `threads` is the map of all the target's threads, which starts empty and is
 * filled if any event has it.
 */
bool attach(struct capture *capture, struct thread_map *threads, struct error *error);
