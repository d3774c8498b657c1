#include "engine/host/proc.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/host/kernel.h"

char *proc_read(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return kernel_read(path);
}

long proc_setting(const char *name, long otherwise)
{
    g_autofree char *value = proc_read("/proc/sys/%s", name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

long proc_status_field(int32_t tid, const char *field)
{
    g_autofree char *status = proc_read("/proc/%d/status", tid);
    g_autofree char *label = g_strdup_printf("\n%s:", field);
    const char *line = status ? strstr(status, label) : NULL;
    return line ? strtol(line + strlen(label), NULL, 10) : -1;
}

int32_t proc_own_tid(int32_t tid)
{
    g_autofree char *status = proc_read("/proc/%d/status", tid);
    char *line = status ? strstr(status, "\nNSpid:\t") : NULL;
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    return (int32_t)strtol(strrchr(line, '\t'), NULL, 10);
}

GArray *ids_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(int32_t));
}

static GArray *numbered_entries(const char *path)
{
    GArray *ids = ids_new();
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        int32_t id = (int32_t)strtol(name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

GArray *proc_processes(void)
{
    return numbered_entries("/proc");
}

GArray *proc_threads(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return numbered_entries(path);
}

char *proc_name(int32_t pid, int32_t tid)
{
    char *name = proc_read("/proc/%d/task/%d/comm", pid, tid);
    if (name && *name)
        name[strlen(name) - 1] = '\0';
    return name;
}

static bool stat_task_directory(int32_t pid, struct stat *status)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return stat(path, status) == 0;
}

bool proc_has_our_ids(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    return self && strtol(self, NULL, 10) == getpid();
}

int64_t proc_owner(int32_t pid)
{
    struct stat status;
    return stat_task_directory(pid, &status) ? (int64_t)status.st_uid : -1;
}

bool proc_forbids_tracing(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    return readlink(path, &(char){0}, 1) < 0 && errno == EACCES;
}

bool proc_stat(int32_t pid, int32_t tid, struct proc_stat *stat)
{
    /* Counted from the field after the name, which itself may hold spaces and brackets. */
    enum { STATE, PARENT, FLAGS = 6, USER_TICKS = 11, KERNEL_TICKS };
    enum { CHILDREN_USER_TICKS = 13, CHILDREN_KERNEL_TICKS, BORN = 19 };
    enum { RESIDENT_PAGES = 21, CPU = 36, FIELDS };
    enum { KERNEL_THREAD = 0x200000 };
    g_autofree char *line = tid == WHOLE_PROCESS ? proc_read("/proc/%d/stat", pid)
                                                 : proc_read("/proc/%d/task/%d/stat", pid, tid);
    const char *name_end = line ? strrchr(line, ')') : NULL;
    if (!name_end || !name_end[1])
        return false;
    g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", FIELDS + 1);
    if (g_strv_length(fields) < FIELDS)
        return false;
    *stat = (struct proc_stat){
        .state = *fields[STATE],
        .is_kernel = strtoul(fields[FLAGS], NULL, 10) & KERNEL_THREAD,
        .parent = (int32_t)strtol(fields[PARENT], NULL, 10),
        .cpu = (unsigned)strtoul(fields[CPU], NULL, 10),
        .cpu_ticks =
            strtoul(fields[USER_TICKS], NULL, 10) + strtoul(fields[KERNEL_TICKS], NULL, 10),
        .user_ticks = strtoul(fields[USER_TICKS], NULL, 10),
        .children_ticks = strtoul(fields[CHILDREN_USER_TICKS], NULL, 10) +
                          strtoul(fields[CHILDREN_KERNEL_TICKS], NULL, 10),
        .resident_bytes = strtoul(fields[RESIDENT_PAGES], NULL, 10) * (uint64_t)getpagesize(),
        .born = strtoul(fields[BORN], NULL, 10) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)),
    };
    return true;
}

uint64_t proc_turns_on_cpu(int32_t pid, int32_t tid)
{
    g_autofree char *line = proc_read("/proc/%d/task/%d/schedstat", pid, tid);
    const char *last = line ? strrchr(line, ' ') : NULL;
    return last ? strtoull(last, NULL, 10) : 0;
}

bool proc_thread_runs(int32_t tid)
{
    struct proc_stat stat;
    return proc_stat(tid, tid, &stat) && stat.state != 'Z' && stat.state != 'X';
}

bool proc_process_runs(int32_t pid)
{
    /* The directory has a link for each thread, and two more. */
    struct stat status;
    return stat_task_directory(pid, &status) && (status.st_nlink > 3 || proc_thread_runs(pid));
}
