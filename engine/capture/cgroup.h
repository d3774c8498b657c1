/* Control groups, of version 1, version 2 or both. Paths are as /proc/PID/cgroup gives them. */
#pragma once

#include <stdint.h>

#include "engine/base/error.h"

/* The process's path, or NULL when it is gone. Free with g_free(). */
char *cgroup_of(int32_t pid);
/* 1 if the process is in the cgroup or below it, in any hierarchy; 0 if not; -1 if it is gone. */
int cgroup_holds(const char *path, int32_t pid);
/* The path that the user means by a path, a folder in /sys/fs/cgroup, or a unit's name. */
char *cgroup_find(const char *typed, struct error *error);

/* Nanoseconds so far, or -1 where the kernel does not tell. */
struct stalls {
    int64_t throttled, waiting;
};

struct stalls cgroup_stalls(const char *path);
