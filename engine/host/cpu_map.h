/* An immutable set of CPU numbers: sorted, possibly sparse, and shared by reference. */
#pragma once

#include "engine/base/error.h"

enum { MAX_CPUS = 8192 };

struct cpu_map {
    int count;
    int cpus[];
};

/*
 * Parses a list such as "0-3,8", or returns NULL with an error. Like the next two, it returns a map
 * with one reference, which is the caller's.
 */
struct cpu_map *cpu_map_parse(const char *list, struct error *error);
/* The CPUs that are online now, or NULL with an error when sysfs does not tell. */
struct cpu_map *cpu_map_online(struct error *error);
/* The CPUs that are in both maps, which may be none. */
struct cpu_map *cpu_map_intersect(const struct cpu_map *a, const struct cpu_map *b);
/* Takes a reference and returns the map. The count is not atomic, so threads must take turns. */
struct cpu_map *cpu_map_ref(struct cpu_map *map);
/* Drops a reference, and frees the map with the last. It accepts NULL. */
void cpu_map_unref(struct cpu_map *map);

/* The position of `cpu` in the map, or -1. */
int cpu_map_index(const struct cpu_map *map, int cpu);
/* The shortest list that parses to this map. Free with g_free(). */
char *cpu_map_format(const struct cpu_map *map);

typedef struct cpu_map CpuMap;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuMap, cpu_map_unref)
