#include "engine/host/topology.h"

#include <stdlib.h>

#include "engine/host/kernel.h"
#include "engine/host/proc.h"

static struct cpu_location read_location(int cpu)
{
    g_autofree char *folder = g_strdup_printf("/sys/devices/system/cpu/cpu%d", cpu),
                    *socket = proc_read("%s/topology/physical_package_id", folder);
    struct cpu_location location = {socket ? (int)strtol(socket, NULL, 10) : -1, -1};
    g_autoptr(GPtrArray) names = kernel_list(folder);
    for (size_t i = 0; i < names->len; i++)
        if (g_str_has_prefix(names->pdata[i], "node"))
            location.node = (int)strtol((char *)names->pdata[i] + strlen("node"), NULL, 10);
    return location;
}

GArray *topology_read(const struct cpu_map *cpus)
{
    GArray *topology = g_array_new(FALSE, FALSE, sizeof(struct cpu_location));
    for (int cpu = 0; cpu <= cpus->cpus[cpus->count - 1]; cpu++)
        g_array_append_vals(topology, (struct cpu_location[]){read_location(cpu)}, 1);
    return topology;
}

bool topology_is_divided(const GArray *topology)
{
    struct cpu_location first = topology_location(topology, 0);
    for (size_t cpu = 1; topology && cpu < topology->len; cpu++) {
        struct cpu_location location = topology_location(topology, cpu);
        if (location.socket >= 0 &&
            (location.socket != first.socket || location.node != first.node))
            return true;
    }
    return false;
}
