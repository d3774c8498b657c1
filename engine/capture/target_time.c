#include "engine/capture/target_time.h"

#include <sys/resource.h>
#include <unistd.h>

#include "engine/host/proc.h"

enum { MOST_PROCESSES = 256 /* more would take too long to read */ };

static int32_t asked_process(const struct capture *capture)
{
    for (size_t i = capture->additions->len; i-- > 0;) {
        const struct addition *addition = capture->additions->pdata[i];
        if (addition->topic && addition->pid)
            return addition->pid;
    }
    return 0;
}

static uint64_t time_of_process(int32_t pid, bool with_children)
{
    struct proc_stat stat;
    if (!proc_stat(pid, WHOLE_PROCESS, &stat))
        return 0;
    uint64_t ticks = stat.cpu_ticks + (with_children ? stat.children_ticks : 0);
    return ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

static uint64_t time_of_own_children(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

/* The time of a process that has ended is in its parent's, so brief ones count too. */
static bool read_total(const struct target *target, const struct scope *scope, uint64_t *total)
{
    if (target->kind == TARGET_SYSTEM)
        return false;
    g_autoptr(GArray) pids = scope_members(scope);
    if (!pids->len || pids->len > MOST_PROCESSES)
        return false;
    *total = target->kind == TARGET_COMMAND ? time_of_own_children() : 0;
    for (size_t i = 0; i < pids->len; i++)
        *total += time_of_process(ids_at(pids, i), target->with_children);
    return true;
}

void target_time_read(struct target_time *last, const struct capture *capture,
                      const struct scope *scope, struct cost_record *record)
{
    struct target_time now = {.pid = asked_process(capture)};
    record->head.pid = now.pid;
    if (kinds_at(&capture->kinds, 0)->is_clock) {
        *last = now;
        return;
    }
    if (now.pid)
        now.total = time_of_process(now.pid, false);
    now.is_known = now.pid || read_total(&capture->target, scope, &now.total);
    bool follows_on =
        now.is_known && last->is_known && now.pid == last->pid && now.total >= last->total;
    record->target_time =
        follows_on ? MIN(now.total - last->total, record->busy_time) : record->busy_time;
    *last = now;
}
