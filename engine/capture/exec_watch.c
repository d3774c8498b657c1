#include "engine/capture/exec_watch.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/base/worker.h"
#include "engine/host/kernel.h"
#include "engine/host/proc.h"
#include "engine/host/process_info.h"
#include "engine/model/attr.h"
#include "engine/model/batch.h"
#include "engine/model/process_record.h"
#include "engine/model/source.h"

/* The record of an exec comes before the arguments are in place, and most programs end sooner. */
#define LEAST_AGE (4 * MILLISECOND)
#define PROMPT_INTERVAL (12 * MILLISECOND)
/* The bells also ring for threads, and for processes outside the target. */
#define FALSE_ALARM_REST (30 * MILLISECOND)
#define STUCK_AFTER SECOND

enum { MOST_TRIES = 8, MOST_THREAD_EVENTS = 512, DESCRIPTORS_PER_THREAD_EVENT = 8 };

struct exec {
    int32_t pid;
    unsigned tries;
    uint64_t time;
};

struct exec_bell {
    int fd, cpu;
    void *ring;
};

struct exec_watch {
    struct job job;
    struct worker *worker;
    struct mailbox done;
    GArray *bells;                    /* struct exec_bell */
    GArray *thread_events;            /* descriptors that write to the bells' rings */
    GHashTable *unread;               /* struct exec, by PID */
    uint64_t woke_at, submitted_at;   /* the second is 0 unless the worker is busy */
    bool has_rung, has_heard_process; /* since the last sleep */

    /* The worker's while it is busy. */
    GArray *execs; /* struct exec: those to read, and then those to try again */
    GByteArray *readings;
    GHashTable *user_names;
};

/* False if the process is there, and its arguments are not yet. */
static bool read_exec(struct exec_watch *watch, const struct exec *exec)
{
    g_autofree char *cmdline = process_cmdline(exec->pid);
    struct record head = {.time = clock_now(), .pid = exec->pid, .tid = exec->pid};
    const char *user = process_user(exec->pid, watch->user_names);
    if (!cmdline)
        return !user;
    struct process_strings strings = {.cmdline = cmdline, .user = user};
    record_process(batch_reserve(watch->readings), head, strings)->since = exec->time;
    batch_commit(watch->readings);
    return true;
}

static void read_execs(struct job *job)
{
    struct exec_watch *watch = (struct exec_watch *)job;
    if (!proc_has_our_ids())
        g_array_set_size(watch->execs, 0);
    for (unsigned i = watch->execs->len; i-- > 0;) {
        struct exec *exec = &g_array_index(watch->execs, struct exec, i);
        if (read_exec(watch, exec) || ++exec->tries == MOST_TRIES)
            g_array_remove_index_fast(watch->execs, i);
    }
}

static size_t bell_size(void)
{
    return 2 * (size_t)getpagesize();
}

static int open_event(int32_t tid, int cpu, bool hears_execs, bool is_inherited)
{
    struct perf_event_attr attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.disabled = 0;
    attr.exclude_kernel = attr.exclude_hv = attr.watermark = 1;
    attr.wakeup_watermark = 1;
    attr.comm = hears_execs;
    attr.inherit = is_inherited;
    return kernel_open_event(&attr, tid, cpu, -1);
}

/* A ring that is mapped read-only overwrites itself, so it need never be read. */
static void add_bell(struct exec_watch *watch, int cpu, bool cpu_wide)
{
    struct exec_bell bell = {
        .fd = open_event(cpu_wide ? ANY_THREAD : getpid(), cpu, cpu_wide, false), .cpu = cpu};
    if (bell.fd < 0)
        return;
    bell.ring = mmap(NULL, bell_size(), PROT_READ, MAP_SHARED, bell.fd, 0);
    if (bell.ring == MAP_FAILED)
        close(bell.fd);
    else
        g_array_append_val(watch->bells, bell);
}

static void follow_threads(struct exec_watch *watch, const struct target *target)
{
    g_autoptr(ThreadMap) threads = thread_map_new(NULL, 0);
    target_add_threads(target, threads);
    size_t most = (size_t)MIN(MOST_THREAD_EVENTS, getdtablesize() / DESCRIPTORS_PER_THREAD_EVENT);
    for (size_t i = 0; i < thread_map_count(threads) && watch->thread_events->len < most; i++) {
        for (size_t j = 0; j < watch->bells->len; j++) {
            const struct exec_bell *bell = &g_array_index(watch->bells, struct exec_bell, j);
            int fd = open_event(thread_map_tid(threads, i), bell->cpu, true, target->with_children);
            if (fd < 0)
                break;
            ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, bell->fd);
            g_array_append_val(watch->thread_events, fd);
        }
    }
}

struct exec_watch *exec_watch_new(const struct target *target)
{
    struct exec_watch *watch = g_new(struct exec_watch, 1);
    *watch = (struct exec_watch){
        .job.run = read_execs,
        .bells = g_array_new(FALSE, FALSE, sizeof(struct exec_bell)),
        .thread_events = g_array_new(FALSE, FALSE, sizeof(int)),
        .unread = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .execs = g_array_new(FALSE, FALSE, sizeof(struct exec)),
        .readings = g_byte_array_new(),
        .user_names = user_names_new(),
    };
    mailbox_init(&watch->done);
    watch->worker = worker_new("viewer-execs", &watch->done);
    for (int i = 0; i < target->online->count; i++)
        add_bell(watch, target->online->cpus[i], target->cpu_wide);
    if (!target->cpu_wide)
        follow_threads(watch, target);
    return watch;
}

void exec_watch_free(struct exec_watch *watch)
{
    if (!watch || !worker_stop(watch->worker))
        return;
    for (size_t i = 0; i < watch->thread_events->len; i++)
        close(g_array_index(watch->thread_events, int, i));
    for (size_t i = 0; i < watch->bells->len; i++) {
        const struct exec_bell *bell = &g_array_index(watch->bells, struct exec_bell, i);
        munmap(bell->ring, bell_size());
        close(bell->fd);
    }
    mailbox_destroy(&watch->done, NULL);
    g_array_unref(watch->bells);
    g_array_unref(watch->thread_events);
    g_hash_table_unref(watch->unread);
    g_array_unref(watch->execs);
    g_byte_array_unref(watch->readings);
    g_hash_table_unref(watch->user_names);
    g_free(watch);
}

static bool is_stuck(const struct exec_watch *watch)
{
    return watch->submitted_at && watch->woke_at > watch->submitted_at + STUCK_AFTER;
}

bool exec_watch_is_busy(const struct exec_watch *watch)
{
    return !is_stuck(watch) &&
           (watch->has_heard_process || watch->submitted_at || g_hash_table_size(watch->unread));
}

/* While a pass is due soon anyway the bells are not heard, so a storm causes few passes. */
size_t exec_watch_prepare_to_sleep(struct exec_watch *watch, struct pollfd *fds, uint64_t *deadline)
{
    if (is_stuck(watch))
        return 0;
    bool is_busy = exec_watch_is_busy(watch);
    if (is_busy || watch->has_rung) {
        *deadline = MIN(*deadline, watch->woke_at + (is_busy ? PROMPT_INTERVAL : FALSE_ALARM_REST));
        return 0;
    }
    for (size_t i = 0; i < watch->bells->len; i++)
        fds[i].fd = g_array_index(watch->bells, struct exec_bell, i).fd;
    return watch->bells->len;
}

void exec_watch_wake(struct exec_watch *watch, const struct pollfd *fds, size_t count)
{
    watch->woke_at = clock_now();
    watch->has_rung = watch->has_heard_process = false;
    for (size_t i = 0; i < count; i++)
        watch->has_rung |= fds[i].revents != 0;
}

static void add_unread(struct exec_watch *watch, const struct exec *exec)
{
    g_hash_table_insert(watch->unread, GINT_TO_POINTER(exec->pid), g_memdup2(exec, sizeof *exec));
}

void exec_watch_send(struct exec_watch *watch, struct queue *queue)
{
    if (!watch->submitted_at || !mailbox_take(&watch->done))
        return;
    watch->submitted_at = 0;
    for (size_t at = 0; at < watch->readings->len; at += batch_at(watch->readings, at)->size)
        source_send(queue, batch_at(watch->readings, at));
    for (size_t i = 0; i < watch->execs->len; i++) {
        const struct exec *exec = &g_array_index(watch->execs, struct exec, i);
        if (!g_hash_table_contains(watch->unread, GINT_TO_POINTER(exec->pid)))
            add_unread(watch, exec);
    }
    g_byte_array_set_size(watch->readings, 0);
    g_array_set_size(watch->execs, 0);
}

void exec_watch_hear(struct exec_watch *watch, const struct record *record)
{
    if (record->pid <= 0 || record->pid != record->tid)
        return;
    if (record->type == RECORD_EXEC)
        add_unread(watch, &(struct exec){.pid = record->pid, .time = record->time});
    else if (record->type == RECORD_EXIT)
        g_hash_table_remove(watch->unread, GINT_TO_POINTER(record->pid));
    watch->has_heard_process |= record->type == RECORD_EXEC || record->type == RECORD_FORK;
}

static gboolean take_if_old_enough(void *pid G_GNUC_UNUSED, void *value, void *context)
{
    const struct exec *exec = value;
    struct exec_watch *watch = context;
    if (exec->time + LEAST_AGE > watch->woke_at)
        return FALSE;
    g_array_append_vals(watch->execs, exec, 1);
    return TRUE;
}

void exec_watch_look(struct exec_watch *watch)
{
    if (watch->submitted_at ||
        !g_hash_table_foreach_remove(watch->unread, take_if_old_enough, watch))
        return;
    watch->submitted_at = watch->woke_at;
    worker_submit(watch->worker, &watch->job);
}
