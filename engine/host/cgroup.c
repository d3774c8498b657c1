#include "engine/host/cgroup.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/base/text.h"
#include "engine/host/proc.h"

enum {
    CONTAINER_ID = 64,
    POD_ID = 32 /* or more, with dashes */,
    SHORT_CONTAINER_ID = 12,
    SHORT_POD_ID = 8
};

/* As in "ID", "docker-ID.scope" or "cri-containerd-ID.scope". */
static const char *container_in(const char *part)
{
    const char *id = strrchr(part, '-') ? strrchr(part, '-') + 1 : part;
    return strspn(id, "0123456789abcdef") == CONTAINER_ID && !strstr(part, "conmon") ? id : NULL;
}

/* As in "podID" or "kubepods-burstable-podID.slice". */
static const char *pod_in(const char *part)
{
    const char *pod = g_strrstr(part, "pod");
    return pod && pod[strlen("pod")] != '-' &&
                   strspn(pod + strlen("pod"), "0123456789abcdef-_") >= POD_ID
               ? pod + strlen("pod")
               : NULL;
}

struct text *cgroup_unit_name(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    const char *pod = NULL, *container = NULL, *unit = NULL, *last = "/";
    for (char **part = parts; *part; part++) {
        pod = pod_in(*part) ?: pod;
        container = container_in(*part) ?: container;
        if (g_str_has_suffix(*part, ".service") || g_str_has_suffix(*part, ".scope"))
            unit = *part;
        if (g_str_has_prefix(*part, "lxc.payload."))
            return text_format("lxc:%s", *part + strlen("lxc.payload."));
        last = **part ? *part : last;
    }
    if (pod)
        return text_format("pod:%.*s%s%.*s", SHORT_POD_ID, pod, container ? "/" : "",
                           SHORT_CONTAINER_ID, container ?: "");
    return container ? text_format("container:%.*s", SHORT_CONTAINER_ID, container)
                     : text_new(unit ?: last);
}

#define ROOT "/sys/fs/cgroup"

/* Where the hierarchies that say who uses the CPU are mounted. */
static const char *const mounts[] = {ROOT "/unified", ROOT "/cpu,cpuacct", ROOT "/cpu",
                                     ROOT "/systemd", ROOT};

/* Where a process is in one hierarchy. */
struct membership {
    uint64_t hierarchy; /* its bit */
    char path[];
};

/* A line is "NUMBER:CONTROLLERS:PATH". Version 2 names no controllers. */
static GPtrArray *memberships_of(int32_t pid)
{
    g_autofree char *lines = proc_read("/proc/%d/cgroup", pid);
    GPtrArray *memberships = g_ptr_array_new_with_free_func(g_free);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        const char *number = strsep(&line, ":"), *controllers = strsep(&line, ":");
        if (line && (!*controllers || g_str_equal(controllers, "name=systemd") ||
                     g_str_equal(controllers, "cpu") || g_str_has_prefix(controllers, "cpu,"))) {
            struct membership *membership = g_malloc(sizeof *membership + strlen(line) + 1);
            membership->hierarchy = cgroup_hierarchy_bit(strtoul(number, NULL, 10));
            memcpy(membership->path, line, strlen(line) + 1);
            g_ptr_array_add(memberships, membership);
        }
    }
    return memberships;
}

/* Where hierarchies differ, the longest path says the most. */
char *cgroup_of(int32_t pid)
{
    g_autoptr(GPtrArray) memberships = memberships_of(pid);
    const char *longest = NULL;
    for (size_t i = 0; i < memberships->len; i++) {
        const struct membership *membership = memberships->pdata[i];
        if (!longest || strlen(membership->path) > strlen(longest))
            longest = membership->path;
    }
    return g_strdup(longest);
}

bool cgroup_namespace_is_first(void)
{
    const ino_t first = 0xeffffffb;
    struct stat status;
    return stat("/proc/self/ns/cgroup", &status) == 0 && status.st_ino == first;
}

bool cgroup_is_within(const char *path, const char *ancestor)
{
    size_t length = g_str_equal(ancestor, "/") ? 0 : strlen(ancestor);
    return strncmp(path, ancestor, length) == 0 && (path[length] == '/' || !path[length]);
}

bool cgroup_hierarchies_holding(const char *path, int32_t pid, uint64_t *hierarchies)
{
    g_autoptr(GPtrArray) memberships = memberships_of(pid);
    *hierarchies = 0;
    for (size_t i = 0; i < memberships->len; i++) {
        const struct membership *membership = memberships->pdata[i];
        if (cgroup_is_within(membership->path, path))
            *hierarchies |= membership->hierarchy;
    }
    return memberships->len > 0;
}

char *cgroup_unified_folder(const char *path)
{
    static const char *const unified[] = {ROOT "/unified", ROOT};
    for (size_t i = 0; i < G_N_ELEMENTS(unified); i++) {
        g_autofree char *sign = g_strconcat(unified[i], "/cgroup.controllers", NULL);
        if (g_file_test(sign, G_FILE_TEST_EXISTS))
            return g_strconcat(unified[i], path, NULL);
    }
    return NULL;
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
    g_autoptr(Text) unit = cgroup_unit_name(path);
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
    char *path = NULL;
    if (*typed)
        path = find_folder(typed) ?: find_name(typed);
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
