#include "engine/host/refusal.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "engine/host/kernel.h"
#include "engine/host/proc.h"

enum { ALLOWS_CPUS = 0, ALLOWS_KERNEL = 1, ALLOWS_OWN = 2, SECCOMP_FILTERING = 2 };

bool event_opens(struct perf_event_attr attr, int32_t tid, int cpu)
{
    int fd = kernel_open_event(&attr, tid, cpu, -1);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

int paranoid_level(void)
{
    return (int)proc_setting("kernel/perf_event_paranoid", ALLOWS_OWN);
}

char *paranoid_remedy(int level)
{
    /* The distributions' levels 3 and 4 look for CAP_SYS_ADMIN, not CAP_PERFMON. */
    return g_strdup_printf("run viewer as root%s, or: sysctl kernel.perf_event_paranoid=%d",
                           paranoid_level() > ALLOWS_OWN ? "" : " or with CAP_PERFMON", level);
}

static void explain_permission(struct error *error, const char *name,
                               const struct perf_event_attr *attr, int32_t tid)
{
    int needed = ALLOWS_CPUS;
    if (tid >= 0)
        needed = attr->exclude_kernel ? ALLOWS_OWN : ALLOWS_KERNEL;
    int64_t owner = tid > 0 ? proc_owner(tid) : -1;
    if (errno == EPERM && proc_status_field(getpid(), "Seccomp") == SECCOMP_FILTERING) {
        error_set(error, "cannot open %s: a seccomp policy blocks perf_event_open", name);
        error_remedy(error, "allow that system call; for a container, add --cap-add PERFMON");
    } else if (paranoid_level() > needed && (geteuid() != 0 || tid < 0 || tid == getpid())) {
        g_autofree char *remedy = paranoid_remedy(needed);
        error_set(error, "cannot open %s%s: kernel.perf_event_paranoid is %d", name,
                  tid < 0 ? " on whole CPUs" : "", paranoid_level());
        error_remedy(error, "%s", remedy);
    } else if (tid > 0 && tid != getpid()) {
        error_set(error, "cannot watch thread %d: %s", tid,
                  owner != geteuid() ? "it belongs to another user" : "it does not allow tracing");
        error_remedy(error, "run viewer as root or with CAP_PERFMON");
    } else {
        error_errno(error, "cannot open %s", name);
        error_remedy(error,
                     "run viewer as root; if it is, a security module or lockdown forbids this");
    }
}

static unsigned long limit_of(__rlimit_resource_t resource)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

bool refusal_explain(struct error *error, const char *name, const struct perf_event_attr *attr,
                     int32_t tid)
{
    int cause = errno;
    if (cause == ENOSPC) {
        error_set(error, "cannot open %s: the hardware has no more breakpoints or counters", name);
    } else if (cause == EACCES || cause == EPERM) {
        explain_permission(error, name, attr, tid);
    } else if (cause == EMFILE) {
        error_set(error, "cannot open %s: the limit of %lu open files is reached", name,
                  limit_of(RLIMIT_NOFILE));
        error_remedy(error, "raise it with ulimit -n, or watch fewer threads, CPUs or events");
    } else if (cause == ENOSYS) {
        error_set(error, "this kernel, or its sandbox, has no perf_event_open");
        error_remedy(error, "use a kernel built with CONFIG_PERF_EVENTS");
    } else if (cause == ENOENT || cause == ENODEV || cause == ENXIO || cause == EOPNOTSUPP) {
        error_set(error, "%s cannot be sampled on this machine", name);
        error_remedy(error, "cpu-clock works everywhere");
    } else {
        error_errno(error, "cannot open %s", name);
    }
    errno = cause;
    return false;
}

bool refusal_explain_ring(struct error *error, size_t size)
{
    int cause = errno;
    error_errno(error,
                "cannot lock %zu KB for each CPU's ring (kernel.perf_event_mlock_kb is %ld, ulimit "
                "-l is %lu)",
                size / 1024, proc_setting("kernel/perf_event_mlock_kb", 0),
                limit_of(RLIMIT_MEMLOCK) / 1024);
    error_remedy(error, "end this user's other profilers, or raise ulimit -l");
    errno = cause;
    return false;
}
