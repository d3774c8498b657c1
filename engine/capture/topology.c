#include "engine/capture/topology.h"

#include <stdlib.h>

#include "engine/capture/kernel.h"
#include "engine/capture/proc.h"

static struct cpu_home read_home(int cpu)
{
    g_autofree char *folder = g_strdup_printf("/sys/devices/system/cpu/cpu%d", cpu),
                    *socket = proc_read("%s/topology/physical_package_id", folder);
    struct cpu_home home = {socket ? (int)strtol(socket, NULL, 10) : -1, -1};
    g_autoptr(GPtrArray) names = kernel_list(folder);
    for (size_t i = 0; i < names->len; i++)
        if (g_str_has_prefix(names->pdata[i], "node"))
            home.node = (int)strtol((char *)names->pdata[i] + strlen("node"), NULL, 10);
    return home;
}

GArray *topology_read(const struct cpu_map *cpus)
{
    GArray *homes = g_array_new(FALSE, FALSE, sizeof(struct cpu_home));
    for (int cpu = 0; cpu <= cpus->cpus[cpus->count - 1]; cpu++)
        g_array_append_vals(homes, (struct cpu_home[]){read_home(cpu)}, 1);
    return homes;
}

bool topology_is_divided(const GArray *homes)
{
    struct cpu_home first = topology_home(homes, 0);
    for (size_t cpu = 1; homes && cpu < homes->len; cpu++) {
        struct cpu_home home = topology_home(homes, cpu);
        if (home.socket >= 0 && (home.socket != first.socket || home.node != first.node))
            return true;
    }
    return false;
}
