#include "engine/host/cpu_map.h"

#include <stdlib.h>

#include "engine/base/number.h"
#include "engine/host/kernel.h"

static struct cpu_map *map_of(const bool present[MAX_CPUS])
{
    size_t count = 0;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        count += present[cpu];
    struct cpu_map *map = g_rc_box_alloc0(sizeof *map + count * sizeof *map->cpus);
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (present[cpu])
            map->cpus[map->count++] = cpu;
    return map;
}

static bool parse_range(char *range, bool present[MAX_CPUS])
{
    const char *from = strsep(&range, "-");
    uint64_t first, last;
    if (!number_parse(from, 0, MAX_CPUS - 1, &first) ||
        !number_parse(range ? range : from, first, MAX_CPUS - 1, &last))
        return false;
    memset(present + first, true, last - first + 1);
    return true;
}

struct cpu_map *cpu_map_parse(const char *list, struct error *error)
{
    bool present[MAX_CPUS] = {0};
    g_auto(GStrv) ranges = list_split(list);
    bool valid = *ranges != NULL;
    for (char **range = ranges; valid && *range; range++)
        valid = parse_range(*range, present);
    if (valid)
        return map_of(present);
    error_usage(error, "'%s' is not a list of CPUs", list);
    error_remedy(error, "give numbers below %d and rising ranges, as in 0-3,8", MAX_CPUS);
    return NULL;
}

struct cpu_map *cpu_map_online(struct error *error)
{
    static const char path[] = "/sys/devices/system/cpu/online";
    g_autofree char *list = kernel_read(path);
    if (list)
        return cpu_map_parse(list, error);
    error_set(error, "cannot read %s", path);
    error_remedy(error, "mount sysfs on /sys");
    return NULL;
}

struct cpu_map *cpu_map_intersect(const struct cpu_map *a, const struct cpu_map *b)
{
    bool present[MAX_CPUS] = {0};
    for (int i = 0; i < a->count; i++)
        present[a->cpus[i]] = cpu_map_index(b, a->cpus[i]) >= 0;
    return map_of(present);
}

struct cpu_map *cpu_map_ref(struct cpu_map *map)
{
    return g_rc_box_acquire(map);
}

void cpu_map_unref(struct cpu_map *map)
{
    if (map)
        g_rc_box_release(map);
}

static int compare_cpus(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int cpu_map_index(const struct cpu_map *map, int cpu)
{
    const int *found = bsearch(&cpu, map->cpus, (size_t)map->count, sizeof cpu, compare_cpus);
    return found ? (int)(found - map->cpus) : -1;
}

char *cpu_map_format(const struct cpu_map *map)
{
    GString *list = g_string_new(NULL);
    for (int first = 0, last; first < map->count; first = last + 1) {
        for (last = first; last + 1 < map->count && map->cpus[last + 1] == map->cpus[last] + 1;)
            last++;
        g_string_append_printf(list, first ? ",%d" : "%d", map->cpus[first]);
        if (last > first)
            g_string_append_printf(list, "-%d", map->cpus[last]);
    }
    return g_string_free(list, FALSE);
}
