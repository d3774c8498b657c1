#include "engine/capture/kernel.h"

#include <sys/syscall.h>
#include <unistd.h>

int kernel_open_event(struct perf_event_attr *attr, int32_t tid, int cpu, int group)
{
    return (int)syscall(SYS_perf_event_open, attr, tid, cpu, group, PERF_FLAG_FD_CLOEXEC);
}

char *kernel_read(const char *path)
{
    char *contents = NULL;
    g_file_get_contents(path, &contents, NULL, NULL);
    return contents;
}
