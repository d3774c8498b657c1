/* Control groups, of version 1, version 2 or both. Paths are as /proc/PID/cgroup gives them. */
#pragma once

#include <stdint.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

/* The process's path, or NULL when it is gone. Free with g_free(). */
char *cgroup_of(int32_t pid);
/* Whether viewer is in the host's cgroup namespace, so that its paths are the kernel's. */
bool cgroup_namespace_is_first(void);
/* Whether `path` is `ancestor` or below it. */
bool cgroup_is_within(const char *path, const char *ancestor);

/* A set of hierarchies has a bit for each. Version 2 is number 0. */
static inline uint64_t cgroup_hierarchy_bit(uint64_t number)
{
    return UINT64_C(1) << number % 64;
}

/* Gives the hierarchies in which the process is within `path`. False when it is gone. */
bool cgroup_hierarchies_holding(const char *path, int32_t pid, uint64_t *hierarchies);
/* Where `path` would be in version 2's file system, or NULL if there is none. Free with g_free().
 */
char *cgroup_unified_folder(const char *path);
/*
 * The path that the user means by a path, a folder in /sys/fs/cgroup, or a unit's name. Free it
 * with g_free(). NULL, with an error, when there is none.
 */
char *cgroup_find(const char *typed, struct error *error);

/* The pod, container or systemd unit that the path stands for; failing that, its last part. The
 * caller owns the text. */
struct text *cgroup_unit_name(const char *path);

/* Nanoseconds so far, or -1 where the kernel does not tell. */
struct stalls {
    int64_t throttled, waiting;
};

/* Reads how long the cgroup has been throttled, and how long its tasks have waited for a CPU. */
struct stalls cgroup_stalls(const char *path);
