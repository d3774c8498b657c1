#include "engine/ingest/identities.h"

#include <unistd.h>

#include "engine/host/proc.h"
#include "engine/host/process_info.h"
#include "engine/model/batch.h"

#define STALE_AFTER (1500 * MILLISECOND)

/* So that a read that hangs does not let lookups pile up. */
enum { MOST_UNDER_WAY = 32 * 1024 };

/* The worker does not touch the identity. */
struct lookup {
    struct identity *identity;
    int32_t pid;
    bool with_usage, with_parent, is_awaited;
};

struct identities_job {
    struct job job;
    struct identities *identities;
    GArray *lookups;      /* struct lookup */
    GByteArray *readings; /* a batch, with one record for each */
};

static char *read_cmdline(int32_t pid, bool is_kernel)
{
    if (!is_kernel)
        return process_cmdline(pid);
    g_autofree char *name = proc_name(pid, pid);
    return name ? g_strdup_printf("[%s]", name) : NULL;
}

static void read_process(const struct lookup *lookup, GHashTable *user_names, void *buffer)
{
    int32_t pid = lookup->pid;
    struct proc_stat stat = {0};
    bool is_there = proc_stat(pid, WHOLE_PROCESS, &stat);
    g_autofree char *cmdline = is_there ? read_cmdline(pid, stat.is_kernel) : NULL;
    g_autofree char *parent_name =
        lookup->with_parent && stat.parent ? proc_name(stat.parent, stat.parent) : NULL;
    struct usage_counters usage = {
        .resident_bytes = stat.resident_bytes,
        .cpu_time = stat.cpu_ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)),
    };
    usage.has_io = lookup->with_usage && process_io(pid, &usage.read_bytes, &usage.written_bytes);
    struct record head = {.time = clock_now(), .pid = pid, .tid = pid};
    struct process_strings strings = {cmdline, process_user(pid, user_names), parent_name};
    struct process_record *reading = record_process(buffer, head, strings);
    reading->born = stat.born;
    reading->parent = stat.parent;
    reading->has_usage = lookup->with_usage && is_there;
    reading->usage = usage;
}

static void run_job(struct job *base)
{
    struct identities_job *job = (struct identities_job *)base;
    if (!proc_has_our_ids())
        return;
    for (size_t i = 0; i < job->lookups->len; i++) {
        read_process(&g_array_index(job->lookups, struct lookup, i), job->identities->user_names,
                     batch_reserve(job->readings));
        batch_commit(job->readings);
    }
}

static void finish_job(struct job *base)
{
    struct identities_job *job = (struct identities_job *)base;
    struct identities *identities = job->identities;
    size_t at = 0;
    for (size_t i = 0; i < job->lookups->len; i++) {
        const struct lookup *lookup = &g_array_index(job->lookups, struct lookup, i);
        if (at < job->readings->len) {
            const struct record *reading = batch_at(job->readings, at);
            tasks_take_reading(identities->tasks, lookup->identity, (const void *)reading);
            at += reading->size;
        }
        identities->under_way--;
        identities->awaited -= lookup->is_awaited;
        identity_unref(lookup->identity);
    }
    g_array_unref(job->lookups);
    g_byte_array_unref(job->readings);
    g_free(job);
}

void identities_init(struct identities *identities, struct tasks *tasks, bool is_live)
{
    *identities =
        (struct identities){.tasks = tasks, .is_live = is_live, .user_names = user_names_new()};
    mailbox_init(&identities->done);
    identities->worker = worker_new("viewer-procs", &identities->done);
}

bool identities_destroy(struct identities *identities)
{
    if (!worker_stop(identities->worker))
        return false;
    jobs_finish(&identities->done);
    if (identities->next)
        finish_job(&identities->next->job);
    mailbox_destroy(&identities->done, NULL);
    g_hash_table_unref(identities->user_names);
    return true;
}

void identities_send(struct identities *identities)
{
    if (identities->next)
        worker_submit(identities->worker, &g_steal_pointer(&identities->next)->job);
}

static void ask(struct identities *identities, struct lookup lookup)
{
    struct identity *identity = lookup.identity;
    if (!identities->is_live || identity->ended || identity->pid <= 0 ||
        identities->under_way >= MOST_UNDER_WAY)
        return;
    if (!identities->next) {
        identities->next = g_new(struct identities_job, 1);
        *identities->next = (struct identities_job){
            .job = {run_job, finish_job},
            .identities = identities,
            .lookups = g_array_new(FALSE, FALSE, sizeof lookup),
            .readings = g_byte_array_new(),
        };
    }
    lookup.pid = identity->pid;
    lookup.with_parent = !identity->parent;
    g_array_append_val(identities->next->lookups, lookup);
    identity_ref(identity)->asked_at = clock_now();
    identity->is_usage_asked |= lookup.with_usage;
    identities->under_way++;
    identities->awaited += lookup.is_awaited;
}

void identities_look_up(struct identities *identities, struct identity *identity)
{
    if (!identity->asked_at)
        ask(identities, (struct lookup){identity, .is_awaited = true});
}

/* A reading that only replaces a recent one is not awaited: it shows at the next refresh. */
void identities_refresh(struct identities *identities, struct identity *identity, bool with_usage)
{
    uint64_t age = clock_span(identity->asked_at, clock_now());
    bool is_first = !identity->asked_at || (with_usage && !identity->is_usage_asked);
    /* Lookups for samples would otherwise keep putting off those for the screen. */
    with_usage |= identity->is_usage_asked;
    if (is_first || age >= SHORTEST_LOOKUP_INTERVAL)
        ask(identities,
            (struct lookup){identity, .with_usage = with_usage,
                            .is_awaited = is_first || (with_usage && age >= STALE_AFTER)});
}
