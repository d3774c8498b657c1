#include "engine/capture/scan.h"

#include <stdatomic.h>

#include "engine/base/clock.h"
#include "engine/base/worker.h"
#include "engine/host/proc.h"

#include "engine/capture/sleepers.h"
#include "engine/host/mappings.h"

/* A rare loss is made good at once; only scans that keep coming must wait. */
#define REST_ALLOWANCE (30 * SECOND)

enum { BATCH_SIZE = 256 * 1024, REST_PER_WORK = 50 };

struct scanner {
    struct job job;
    struct worker *worker;
    struct mailbox batches, done;
    struct target target; /* a copy that a stuck scan can keep */
    bool finds_children;
    bool finds_sleepers;
    int32_t sleepers_pid; /* for scan_sleepers() */
    bool busy;
    uint64_t rested_at; /* the worker's while it is busy */
    atomic_bool cancelled;
};

static void scan_process(const struct scanner *scanner, GByteArray *batch, int32_t pid)
{
    struct record head = {.type = RECORD_FOUND, .time = clock_now(), .pid = pid};
    struct proc_stat stat = {0};
    proc_stat(pid, pid, &stat);
    g_autoptr(GArray) tids =
        stat.is_kernel ? g_array_append_val(ids_new(), pid) : proc_threads(pid);
    for (size_t i = 0; i < tids->len; i++) {
        head.tid = ids_at(tids, i);
        g_autofree char *name = proc_name(pid, head.tid);
        if (!name)
            continue;
        struct task_record *task = batch_reserve(batch);
        record_task(task, head, name);
        if (head.tid == pid) {
            task->born = stat.born;
            task->parent = stat.parent;
        }
        batch_commit(batch);
    }
    head.tid = pid;
    if (!stat.is_kernel)
        mappings_scan(batch, head);
    /* Reading the stack of every thread on the machine would cost more than it tells. */
    for (size_t i = 0; scanner->finds_sleepers && i < tids->len; i++) {
        head.tid = ids_at(tids, i);
        sleeper_scan(batch, head, scanner->target.family != NULL);
    }
}

/* `used` is this thread's CPU time when the scan began. */
static void end_scan(struct scanner *scanner, GByteArray *last, uint64_t used)
{
    if (last->len)
        mailbox_post(&scanner->batches, last);
    else
        g_byte_array_unref(last);
    uint64_t rest = REST_PER_WORK * (clock_read(CLOCK_THREAD_CPUTIME_ID) - used);
    scanner->rested_at = MAX(scanner->rested_at, clock_now()) + rest;
    mailbox_post(&scanner->batches, g_byte_array_new());
}

static void scan_sleepers(struct job *job)
{
    struct scanner *scanner = (struct scanner *)job;
    uint64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct record head = {.time = clock_now(), .pid = scanner->sleepers_pid};
    g_autoptr(GArray) tids = proc_threads(head.pid);
    GByteArray *batch = g_byte_array_new();
    for (size_t i = 0; i < tids->len && !atomic_load(&scanner->cancelled); i++) {
        head.tid = ids_at(tids, i);
        sleeper_scan(batch, head, true);
    }
    end_scan(scanner, batch, used);
}

static void scan(struct job *job)
{
    struct scanner *scanner = (struct scanner *)job;
    uint64_t began = clock_now(), used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct target *target = &scanner->target;
    if (scanner->finds_children)
        target_find_children(target);
    /* Any process may join a group, and then its mappings must be known. */
    g_autoptr(GArray) pids =
        !target->family && target->cpu_wide ? proc_processes() : target_processes(target);
    GByteArray *batch = g_byte_array_new();
    for (size_t i = 0; i < pids->len && !atomic_load(&scanner->cancelled); i++) {
        scan_process(scanner, batch, ids_at(pids, i));
        if (batch->len >= BATCH_SIZE) {
            mailbox_post(&scanner->batches, batch);
            batch = g_byte_array_new();
        }
    }
    record_count(batch_reserve(batch), (struct record){.type = RECORD_SCANNED}, began, NO_EVENT);
    batch_commit(batch);
    end_scan(scanner, batch, used);
}

struct scanner *scanner_new(const struct target *target, bool finds_sleepers)
{
    struct scanner *scanner = g_new0(struct scanner, 1);
    scanner->finds_sleepers = finds_sleepers;
    scanner->target = (struct target){.kind = target->kind,
                                      .ids = g_array_copy(target->ids),
                                      .user = target->user,
                                      .cgroup = target->cgroup,
                                      .with_children = target->with_children,
                                      .cpu_wide = target->cpu_wide};
    mailbox_init(&scanner->batches);
    mailbox_init(&scanner->done);
    scanner->worker = worker_new("viewer-scan", &scanner->done);
    return scanner;
}

void scanner_free(struct scanner *scanner)
{
    if (!scanner)
        return;
    atomic_store(&scanner->cancelled, true);
    if (!worker_stop(scanner->worker))
        return;
    mailbox_destroy(&scanner->batches, (GDestroyNotify)g_byte_array_unref);
    mailbox_destroy(&scanner->done, NULL);
    target_destroy(&scanner->target);
    g_free(scanner);
}

static void submit(struct scanner *scanner, void (*run)(struct job *job))
{
    mailbox_take(&scanner->done);
    scanner->job.run = run;
    scanner->busy = true;
    worker_submit(scanner->worker, &scanner->job);
}

void scanner_start_on_sleepers(struct scanner *scanner, int32_t pid)
{
    scanner->sleepers_pid = pid;
    submit(scanner, scan_sleepers);
}

void scanner_start(struct scanner *scanner, GArray *family, bool finds_children)
{
    g_clear_pointer(&scanner->target.family, g_array_unref);
    scanner->target.family = family;
    scanner->finds_children = finds_children;
    submit(scanner, scan);
}

bool scanner_is_rested(const struct scanner *scanner)
{
    return !scanner->busy && clock_now() + REST_ALLOWANCE >= scanner->rested_at;
}

GByteArray *scanner_take(struct scanner *scanner, uint64_t deadline)
{
    GByteArray *batch = scanner->busy ? mailbox_wait(&scanner->batches, deadline) : NULL;
    if (batch && !batch->len) {
        scanner->busy = false;
        g_clear_pointer(&batch, g_byte_array_unref);
    }
    return batch;
}
