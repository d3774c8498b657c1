/* Which socket and NUMA node each CPU belongs to. */
#pragma once

#include <glib.h>

#include "engine/host/cpu_map.h"

/* Either is -1 when it is not known. */
struct cpu_location {
    int socket, node;
};

/*
 * A struct cpu_location for each CPU number up to the last of `cpus`. The caller frees the array.
 */
GArray *topology_read(const struct cpu_map *cpus);
/* Whether there is more than one socket or node. Here and below, `topology` may be NULL. */
bool topology_is_divided(const GArray *topology);

/* Where the CPU is. Both numbers are -1 for one that the topology lacks. */
static inline struct cpu_location topology_location(const GArray *topology, size_t cpu)
{
    return topology && cpu < topology->len ? g_array_index(topology, struct cpu_location, cpu)
                                           : (struct cpu_location){-1, -1};
}
