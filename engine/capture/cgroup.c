#include "engine/capture/cgroup.h"

#include <stdlib.h>

#include "engine/capture/proc.h"
#include "engine/profile/units.h"

#define ROOT "/sys/fs/cgroup"

/* Where the hierarchies that say who uses the CPU are mounted. */
static const char *const mounts[] = {ROOT "/unified", ROOT "/cpu,cpuacct", ROOT "/cpu",
                                     ROOT "/systemd", ROOT};

/* A line is "NUMBER:CONTROLLERS:PATH". Version 2 names no controllers. */
static GPtrArray *paths_of(int32_t pid)
{
    g_autofree char *lines = proc_read("/proc/%d/cgroup", pid);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && (!*controllers || g_str_equal(controllers, "name=systemd") ||
                     g_str_equal(controllers, "cpu") || g_str_has_prefix(controllers, "cpu,")))
            g_ptr_array_add(paths, g_strdup(line));
    }
    return paths;
}

/* Where hierarchies differ, the longest path says the most. */
char *cgroup_of(int32_t pid)
{
    g_autoptr(GPtrArray) paths = paths_of(pid);
    const char *longest = NULL;
    for (size_t i = 0; i < paths->len; i++)
        if (!longest || strlen(paths->pdata[i]) > strlen(longest))
            longest = paths->pdata[i];
    return g_strdup(longest);
}

int cgroup_holds(const char *path, int32_t pid)
{
    g_autoptr(GPtrArray) paths = paths_of(pid);
    size_t length = g_str_equal(path, "/") ? 0 : strlen(path);
    for (size_t i = 0; i < paths->len; i++) {
        const char *its = paths->pdata[i];
        if (strncmp(its, path, length) == 0 && (its[length] == '/' || !its[length]))
            return 1;
    }
    return paths->len ? 0 : -1;
}

static char *find_folder(const char *typed)
{
    g_autofree char *whole = g_canonicalize_filename(typed, "/");
    for (size_t i = 0; i < G_N_ELEMENTS(mounts); i++) {
        const char *path = whole + (g_str_has_prefix(whole, mounts[i]) ? strlen(mounts[i]) : 0);
        g_autofree char *members = g_strconcat(mounts[i], path, "/cgroup.procs", NULL);
        if (g_file_test(members, G_FILE_TEST_EXISTS))
            return g_strdup(*path ? path : "/");
    }
    return NULL;
}

static bool is_called(const char *path, const char *name)
{
    g_autoptr(Text) unit = unit_name(path);
    g_autofree char *service = g_strconcat(name, ".service", NULL);
    return g_str_equal(unit->chars, name) || g_str_equal(unit->chars, service) ||
           g_str_equal(strrchr(path, '/') + 1, name);
}

/* Of a process's ancestors in the tree, the highest with that name is the one that is meant. */
static char *find_name(const char *name)
{
    g_autoptr(GArray) pids = proc_processes();
    for (size_t i = 0; i < pids->len; i++) {
        g_autofree char *path = cgroup_of(ids_at(pids, i));
        for (const char *end = path; end && *end == '/';) {
            end = strchrnul(end + 1, '/');
            g_autofree char *ancestor = g_strndup(path, (size_t)(end - path));
            if (is_called(ancestor, name))
                return g_steal_pointer(&ancestor);
        }
    }
    return NULL;
}

char *cgroup_find(const char *typed, struct error *error)
{
    char *path = *typed ? find_folder(typed) ?: find_name(typed) : NULL;
    if (!path) {
        error_set(error, "there is no cgroup '%s'", typed);
        error_remedy(error, "give a path or a name from the Cgroups view (viewer -s unit,cgroup)");
    }
    return path;
}

static int64_t read_counter(const char *path, const char *file, const char *name, int64_t scale)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mounts); i++) {
        g_autofree char *text = proc_read("%s%s/%s", mounts[i], path, file);
        const char *at = text ? strstr(text, name) : NULL;
        if (at)
            return strtoll(at + strlen(name), NULL, 10) * scale;
    }
    return -1;
}

struct stalls cgroup_stalls(const char *path)
{
    int64_t throttled = read_counter(path, "cpu.stat", "throttled_usec ", 1000);
    return (struct stalls){throttled >= 0 ? throttled
                                          : read_counter(path, "cpu.stat", "throttled_time ", 1),
                           read_counter(path, "cpu.pressure", "total=", 1000)};
}
