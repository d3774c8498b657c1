#include "engine/events/tracepoints.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/mount.h>

#include "engine/host/kernel.h"
#include "engine/host/proc.h"

/* The mount is attached nowhere. Nobody else sees it, and it ends with this process. */
static int mount_privately(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int mount = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                    ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0)
                    : -1;
    close(context);
    return mount;
}

static const char *events_folder(void)
{
    static const char *const usual[] = {"/sys/kernel/tracing/events",
                                        "/sys/kernel/debug/tracing/events"};
    static char private[64];
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (access(usual[i], R_OK) == 0)
            return usual[i];
    int mount = *private ? -1 : mount_privately();
    if (mount >= 0)
        g_snprintf(private, sizeof private, "/proc/self/fd/%d/events", mount);
    return *private ? private : NULL;
}

bool tracepoints_list(const char *subsystem, const char *name, GPtrArray *names,
                      struct error *error)
{
    const char *events = events_folder();
    if (!events) {
        error_set(error, "cannot read the list of tracepoints in /sys/kernel/tracing");
        return error_remedy(error, geteuid() ? "run viewer as root"
                                             : "mount -t tracefs tracefs /sys/kernel/tracing");
    }
    g_autoptr(GPtrArray) subsystems = kernel_list(events);
    for (size_t i = 0; i < subsystems->len; i++) {
        if (fnmatch(subsystem, subsystems->pdata[i], 0) != 0)
            continue;
        g_autofree char *folder = g_build_filename(events, subsystems->pdata[i], NULL);
        g_autoptr(GPtrArray) found = kernel_list(folder);
        for (size_t j = 0; j < found->len; j++) {
            g_autofree char *id = g_build_filename(folder, found->pdata[j], "id", NULL);
            if (fnmatch(name, found->pdata[j], 0) == 0 && access(id, F_OK) == 0)
                g_ptr_array_add(names,
                                g_strconcat(subsystems->pdata[i], ":", found->pdata[j], NULL));
        }
    }
    return true;
}

struct event_spec *tracepoints_add(struct event_specs *specs, const char *name)
{
    g_autofree char *folder = g_strdelimit(g_strdup(name), ":", '/');
    g_autofree char *id = proc_read("%s/%s/id", events_folder(), folder),
                    *format = proc_read("%s/%s/format", events_folder(), folder);
    struct event_spec *spec =
        specs_add(specs, name, PERF_TYPE_TRACEPOINT, id ? strtoul(id, NULL, 10) : 0);
    spec->tracepoint_text = format ? specs_keep(specs, format) : NULL;
    spec->attr.sample_type |= PERF_SAMPLE_RAW;
    /* These count nanoseconds, which nothing in tracefs tells. */
    spec->adds_amounts = g_str_has_prefix(name, "sched:sched_stat_");
    return spec;
}

int tracepoints_open_definitions(void)
{
    const char *events = events_folder();
    if (!events)
        return -1;
    /* O_TRUNC would remove everybody's probes. */
    g_autofree char *path = g_build_filename(events, "..", "dynamic_events", NULL);
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}
