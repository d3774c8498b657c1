#include "engine/ingest/cgroups.h"

#include "engine/base/clock.h"
#include "engine/host/cgroup.h"

#define TRUSTED_FOR SECOND
#define SHORTEST_READING (500 * MILLISECOND) /* throttling comes in periods of 100 ms */

enum { MOST_READINGS = 8192 };

struct reading {
    uint64_t time;
    struct stalls stalls;
    struct stall_shares stall_shares;
};

GHashTable *cgroups_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static struct reading *reading_of(GHashTable *cgroups, const char *path)
{
    struct reading *reading = g_hash_table_lookup(cgroups, path);
    if (reading)
        return reading;
    if (g_hash_table_size(cgroups) >= MOST_READINGS)
        g_hash_table_remove_all(cgroups);
    reading = g_new(struct reading, 1);
    *reading = (struct reading){clock_now(), cgroup_stalls(path), {-1, -1}};
    g_hash_table_insert(cgroups, g_strdup(path), reading);
    return reading;
}

void cgroups_look_up(GHashTable *cgroups, struct process *process, uint64_t time)
{
    process->cgroup_trusted_until = time + TRUSTED_FOR;
    g_autofree char *path = process->pid > 0 ? cgroup_of(process->pid) : NULL;
    /* Version 1 shows a process that is exiting in the root. */
    if (!path ||
        (process->cgroup && (g_str_equal(path, "/") || g_str_equal(path, process->cgroup->chars))))
        return;
    text_replace(&process->cgroup, text_new(path));

    process->changes++;
    reading_of(cgroups, process->cgroup->chars);
}

static double share_of_span(int64_t before, int64_t now, uint64_t span)
{
    return before < 0 || now < before ? -1 : 100 * (double)(now - before) / (double)span;
}

struct stall_shares cgroups_stall_shares(GHashTable *cgroups, const char *path)
{
    struct reading *last = reading_of(cgroups, path);
    uint64_t span = clock_now() - last->time;
    if (span >= SHORTEST_READING) {
        struct stalls now = cgroup_stalls(path);
        *last = (struct reading){last->time + span,
                                 now,
                                 {share_of_span(last->stalls.throttled, now.throttled, span),
                                  share_of_span(last->stalls.waiting, now.waiting, span)}};
    }
    return last->stall_shares;
}
