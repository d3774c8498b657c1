/* Opens and enables a capture's events on a target whose threads may be coming and going. */
#pragma once

#include "engine/capture/capture.h"

/* `threads` is the map that the events share. It grows, unless the events follow whole CPUs. */
bool attach(struct capture *capture, struct thread_map *threads, struct error *error);
/* Raises the limit on open files as far as it goes, and returns it. */
size_t attach_raise_file_limit(void);
