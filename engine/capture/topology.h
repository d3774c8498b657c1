/* Which socket and NUMA node each CPU belongs to. */
#pragma once

#include <glib.h>

#include "engine/capture/cpu_map.h"

/* Either is -1 when it is not known. */
struct cpu_home {
    int socket, node;
};

/* A struct cpu_home for each CPU number up to the last of `cpus`. */
GArray *topology_read(const struct cpu_map *cpus);
/* Whether there is more than one socket or node. Here and below, `homes` may be NULL. */
bool topology_is_divided(const GArray *homes);

static inline struct cpu_home topology_home(const GArray *homes, size_t cpu)
{
    return homes && cpu < homes->len ? g_array_index(homes, struct cpu_home, cpu)
                                     : (struct cpu_home){-1, -1};
}
