/*
 * A new task inherits its events early in the fork, and shows in /proc only at the end. So one that
 * was being born while events were opened on its parent has neither a copy nor a place in a
 * listing.
 */
#pragma once

#include "engine/host/thread_map.h"

/*
 * Waits until the threads from slot `first` on have finished any fork that they are in now, but not
 * past `deadline`. It calls `meanwhile` every millisecond or so, and once more at the end.
 */
void forks_await(const struct thread_map *threads, size_t first, uint64_t deadline,
                 void (*meanwhile)(void *context), void *context);
