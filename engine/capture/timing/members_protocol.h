/* How viewer describes a run's target to the programs that time it. It is compiled for both. */
#pragma once

#include <stdint.h>

/* A task must meet all the conditions that are set. */
struct timed_target {
    uint64_t listed_at;    /* a task that is younger is not the one that the map of members means */
    uint64_t cgroup_hash;  /* see cgroup_hash_byte() */
    uint32_t cgroup_level; /* how many names its path has; 0 for any cgroup */
    uint32_t user;
    uint8_t has_user;
    uint8_t lists_processes, lists_threads; /* in the map of members */
    uint8_t with_children;
    uint32_t zero;
};

/* The values in the map of members. Its keys are ids in viewer's namespace. */
enum standing {
    STANDING_UNKNOWN,
    STANDING_OUTSIDER,
    STANDING_MEMBER,
    STANDING_AWAITS_EXEC, /* a command is a member from its exec on */
};

enum { LONGEST_CGROUP_NAME = 255, DEEPEST_CGROUP = 16 };

/*
 * A cgroup goes by its path, since a service that restarts gets a new one in the same place. The
 * hash of a path is the sum of those of its names. Each starts as its level, counted from 1, and
 * takes in one byte after another.
 */
static inline uint64_t cgroup_hash_byte(uint64_t hash, uint8_t byte)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    hash = (hash * odd + byte) * odd;
    return hash ^ hash >> 32;
}
