#include "engine/ingest/cgroups.h"

#include <assert.h>

#include "engine/base/clock.h"
#include "engine/host/cgroup.h"

#define TRUSTED_FOR SECOND
#define SHARES_KEPT_FOR (60 * SECOND)
#define SHORTEST_READING (500 * MILLISECOND) /* throttling comes in periods of 100 ms */

enum { MOST_READINGS = 8192 };

/* A cgroup's counters at some time, and its shares of the span since the reading before. */
struct reading {
    uint64_t time;
    struct stalls stalls;
    struct stall_shares shares;
};

struct known_shares {
    uint64_t time; /* of their reading */
    struct stall_shares shares;
    bool is_asked;  /* for newer ones */
    bool is_unused; /* since they came. A slow query would otherwise ask again for ever. */
};

struct process_lookup {
    int32_t pid;
    uint64_t serial;
    bool is_first;
    bool has_inherited;    /* a cgroup, from its parent or from before its exec */
    int32_t unsure_parent; /* the parent, if it was not yet known what to inherit; or 0 */
    char *path;            /* the answer; NULL when the process is gone */
};

struct shares_lookup {
    char *path;
    struct reading reading; /* the answer */
};

struct cgroups_job {
    struct job job;
    struct cgroups *cgroups;
    GArray *processes; /* struct process_lookup */
    GArray *shares;    /* struct shares_lookup */
};

/* From here to run_job(), all is on the worker's thread. */
static struct reading *reading_of(GHashTable *readings, const char *path)
{
    struct reading *reading = g_hash_table_lookup(readings, path);
    if (reading)
        return reading;
    if (g_hash_table_size(readings) >= MOST_READINGS)
        g_hash_table_remove_all(readings);
    reading = g_new(struct reading, 1);
    *reading = (struct reading){clock_now(), cgroup_stalls(path), {-1, -1}};
    g_hash_table_insert(readings, g_strdup(path), reading);
    return reading;
}

static double share_of_span(int64_t before, int64_t now, uint64_t span)
{
    return before < 0 || now < before ? -1 : 100 * (double)(now - before) / (double)span;
}

static struct reading read_shares(GHashTable *readings, const char *path)
{
    struct reading *last = reading_of(readings, path);
    uint64_t span = clock_now() - last->time;
    if (span >= SHORTEST_READING) {
        struct stalls now = cgroup_stalls(path);
        *last = (struct reading){last->time + span,
                                 now,
                                 {share_of_span(last->stalls.throttled, now.throttled, span),
                                  share_of_span(last->stalls.waiting, now.waiting, span)}};
    }
    return *last;
}

static void run_job(struct job *base)
{
    struct cgroups_job *job = (struct cgroups_job *)base;
    GHashTable *readings = job->cgroups->readings;
    for (size_t i = 0; i < job->processes->len; i++) {
        struct process_lookup *lookup = &g_array_index(job->processes, struct process_lookup, i);
        lookup->path = cgroup_of(lookup->pid);
        /* A share takes two readings, so the first is made as soon as the cgroup is seen. */
        if (lookup->path)
            reading_of(readings, lookup->path);
    }
    for (size_t i = 0; i < job->shares->len; i++) {
        struct shares_lookup *lookup = &g_array_index(job->shares, struct shares_lookup, i);
        lookup->reading = read_shares(readings, lookup->path);
    }
}

/* Version 1 shows a process that is exiting in the root. */
static bool may_be_gone(const struct process_lookup *lookup)
{
    return !lookup->path || g_str_equal(lookup->path, "/");
}

/* NULL if it stays in the cgroup that it has inherited, or in none. */
static struct text *first_cgroup(const struct tasks *tasks, const struct process_lookup *lookup)
{
    if (!may_be_gone(lookup))
        return text_new(lookup->path);
    const struct process *parent =
        lookup->unsure_parent ? tasks_find_process(tasks, lookup->unsure_parent) : NULL;
    if (parent && parent->cgroup)
        return text_ref(parent->cgroup);
    return lookup->path && !lookup->has_inherited ? text_new(lookup->path) : NULL;
}

static void take_cgroup(struct cgroups *cgroups, const struct process_lookup *lookup)
{
    if (lookup->is_first) {
        g_autoptr(Text) cgroup = first_cgroup(cgroups->tasks, lookup);
        tasks_settle_cgroup(cgroups->tasks, lookup->pid, lookup->serial, cgroup);
        cgroups->awaited--;
        return;
    }
    struct process *process = tasks_find_process(cgroups->tasks, lookup->pid);
    if (!process || process->serial != lookup->serial || !lookup->path)
        return;
    if (!process->cgroup ||
        (!may_be_gone(lookup) && !g_str_equal(lookup->path, process->cgroup->chars)))
        process_move(process, text_new(lookup->path));
}

static void take_shares(struct cgroups *cgroups, const struct shares_lookup *lookup)
{
    struct known_shares *known = g_hash_table_lookup(cgroups->shares, lookup->path);
    assert(known && known->is_asked);
    *known = (struct known_shares){
        .time = lookup->reading.time, .shares = lookup->reading.shares, .is_unused = true};
    cgroups->awaited--;
}

static gboolean is_long_unwanted(void *path G_GNUC_UNUSED, void *value, void *now)
{
    const struct known_shares *known = value;
    return !known->is_asked && *(uint64_t *)now - known->time > SHARES_KEPT_FOR;
}

/* In the order of asking, so that a parent is settled before its children. */
static void finish_job(struct job *base)
{
    struct cgroups_job *job = (struct cgroups_job *)base;
    for (size_t i = 0; i < job->processes->len; i++) {
        struct process_lookup *lookup = &g_array_index(job->processes, struct process_lookup, i);
        take_cgroup(job->cgroups, lookup);
        g_free(lookup->path);
    }
    for (size_t i = 0; i < job->shares->len; i++) {
        struct shares_lookup *lookup = &g_array_index(job->shares, struct shares_lookup, i);
        take_shares(job->cgroups, lookup);
        g_free(lookup->path);
    }
    if (job->shares->len)
        g_hash_table_foreach_remove(job->cgroups->shares, is_long_unwanted,
                                    &(uint64_t){clock_now()});
    g_array_unref(job->processes);
    g_array_unref(job->shares);
    g_free(job);
}

static struct cgroups_job *next_job(struct cgroups *cgroups)
{
    if (!cgroups->next) {
        cgroups->next = g_new(struct cgroups_job, 1);
        *cgroups->next = (struct cgroups_job){
            .job = {run_job, finish_job},
            .cgroups = cgroups,
            .processes = g_array_new(FALSE, FALSE, sizeof(struct process_lookup)),
            .shares = g_array_new(FALSE, FALSE, sizeof(struct shares_lookup)),
        };
    }
    return cgroups->next;
}

void cgroups_init(struct cgroups *cgroups, struct tasks *tasks, bool is_live)
{
    *cgroups = (struct cgroups){
        .tasks = tasks,
        .is_live = is_live,
        .shares = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .readings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    mailbox_init(&cgroups->done);
    cgroups->worker = worker_new("viewer-cgroups", &cgroups->done);
}

bool cgroups_destroy(struct cgroups *cgroups)
{
    if (!worker_stop(cgroups->worker))
        return false;
    jobs_finish(&cgroups->done);
    if (cgroups->next)
        finish_job(&cgroups->next->job);
    mailbox_destroy(&cgroups->done, NULL);
    g_hash_table_unref(cgroups->shares);
    g_hash_table_unref(cgroups->readings);
    return true;
}

void cgroups_send(struct cgroups *cgroups)
{
    if (cgroups->next)
        worker_submit(cgroups->worker, &g_steal_pointer(&cgroups->next)->job);
}

void cgroups_look_up(struct cgroups *cgroups, struct process *process, uint64_t time)
{
    struct process_lookup lookup = {
        .pid = process->pid,
        .serial = process->serial,
        .is_first = !process->cgroup_trusted_until,
        .has_inherited = process->cgroup != NULL,
        .unsure_parent = process->cgroup_is_unsure ? process->ancestors[0] : 0,
    };
    process->cgroup_trusted_until = time + TRUSTED_FOR;
    if (process->pid <= 0)
        return;
    if (lookup.is_first) {
        tasks_expect_cgroup(cgroups->tasks, process);
        cgroups->awaited++;
    }
    g_array_append_val(next_job(cgroups)->processes, lookup);
}

struct stall_shares cgroups_stall_shares(struct cgroups *cgroups, const char *path)
{
    struct known_shares *known = g_hash_table_lookup(cgroups->shares, path);
    if (!known) {
        known = g_new(struct known_shares, 1);
        *known = (struct known_shares){.shares = {-1, -1}};
        g_hash_table_insert(cgroups->shares, g_strdup(path), known);
    }
    if (!known->is_asked && !known->is_unused && clock_now() - known->time >= SHORTEST_READING) {
        struct shares_lookup lookup = {.path = g_strdup(path)};
        g_array_append_val(next_job(cgroups)->shares, lookup);
        known->is_asked = true;
        cgroups->awaited++;
    }
    known->is_unused = false;
    return known->shares;
}
