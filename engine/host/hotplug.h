/*
 * Hears from the kernel when CPUs or modules come and go; no perf record tells of either. The
 * announcements do not reach a container that has a user namespace of its own.
 */
#pragma once

#include <stdbool.h>

struct hotplug {
    bool of_cpus, of_modules;
};

/* A descriptor that is readable when there is news, or -1. The caller closes it. */
int hotplug_listen(void);
/* Reads all announcements that have come, without waiting. If some were lost, it reports both. */
struct hotplug hotplug_take(int listener);
