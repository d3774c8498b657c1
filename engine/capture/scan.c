#include "engine/capture/scan.h"

#include <stdatomic.h>

#include "engine/base/clock.h"
#include "engine/base/worker.h"
#include "engine/capture/proc.h"

#include "engine/capture/mappings.h"
#include "engine/capture/sleepers.h"

enum { BATCH_SIZE = 256 * 1024, REST_PER_WORK = 50 };

struct scanner {
    struct job job;
    struct worker *worker;
    struct mailbox batches, done;
    struct target target; /* a copy that a stuck scan can keep */
    GArray *pids;
    uint64_t children_since;
    int off_cpu_event;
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
    for (size_t i = 0; scanner->off_cpu_event >= 0 && i < tids->len; i++) {
        head.tid = ids_at(tids, i);
        sleeper_scan(batch, head, (uint16_t)scanner->off_cpu_event,
                     scanner->target.kind >= TARGET_PROCESSES);
    }
}

/* /proc lists by pid, so parents come first except where pids have wrapped around. */
static void add_young_children(GArray *pids, uint64_t since)
{
    g_autoptr(ThreadMap) family = thread_map_new((const void *)pids->data, pids->len);
    g_autoptr(GArray) all = proc_processes();
    for (size_t known = 0; known != pids->len;) {
        known = pids->len;
        for (size_t i = 0; i < all->len; i++) {
            int32_t pid = ids_at(all, i);
            struct proc_stat stat;
            if (thread_map_index(family, pid) < 0 && proc_stat(pid, pid, &stat) &&
                stat.born >= since && thread_map_index(family, stat.parent) >= 0) {
                thread_map_add(family, pid);
                g_array_append_val(pids, pid);
            }
        }
    }
}

static void scan(struct job *job)
{
    struct scanner *scanner = (struct scanner *)job;
    uint64_t began = clock_now(), used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GArray) pids = scanner->pids ? scanner->pids : target_processes(&scanner->target);
    if (scanner->children_since != FOREVER)
        add_young_children(pids, scanner->children_since);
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
    mailbox_post(&scanner->batches, batch);
    scanner->rested_at = clock_now() + REST_PER_WORK * (clock_read(CLOCK_THREAD_CPUTIME_ID) - used);
    mailbox_post(&scanner->batches, g_byte_array_new());
}

struct scanner *scanner_new(const struct target *target, int off_cpu_event)
{
    struct scanner *scanner = g_new0(struct scanner, 1);
    scanner->job.run = scan;
    scanner->off_cpu_event = off_cpu_event;
    scanner->target = (struct target){.kind = target->kind,
                                      .ids = g_array_copy(target->ids),
                                      .user = target->user,
                                      .cgroup = target->cgroup,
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

void scanner_start(struct scanner *scanner, GArray *pids, uint64_t children_since)
{
    mailbox_take(&scanner->done);
    scanner->pids = pids;
    scanner->children_since = children_since;
    scanner->busy = true;
    worker_submit(scanner->worker, &scanner->job);
}

bool scanner_is_rested(const struct scanner *scanner)
{
    return !scanner->busy && clock_now() >= scanner->rested_at;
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
