/*
 * Which cgroup each process is in, and how much each cgroup is held back. Only /proc and /sys tell,
 * so a thread of its own reads them, and nothing here waits for it.
 */
#pragma once

#include "engine/base/worker.h"
#include "engine/store/tasks.h"

struct cgroups {
    struct tasks *tasks;
    bool is_live; /* otherwise there is nothing to read */
    struct worker *worker;
    struct mailbox done;
    struct cgroups_job *next; /* what has been asked since the last job was sent; or NULL */
    size_t awaited;           /* first lookups and stall shares that have not come yet */
    GHashTable *shares;       /* by path: the latest that have come */
    GHashTable *readings;     /* by path; the worker's */
};

void cgroups_init(struct cgroups *cgroups, struct tasks *tasks, bool is_live);
/* See worker_stop(). */
bool cgroups_destroy(struct cgroups *cgroups);
/* Sends off what has been asked. The answers arrive as a job in `done`. */
void cgroups_send(struct cgroups *cgroups);

/* Asks for the process's cgroup. The first answer holds for its earlier samples too. */
void cgroups_look_up(struct cgroups *cgroups, struct process *process, uint64_t time);
/* The latest shares that have come, or -1 for each. Unless they are recent, it asks for new ones.
 */
struct stall_shares cgroups_stall_shares(struct cgroups *cgroups, const char *path);

/* No record tells of a move, so a process that is heard from is looked up once a second. */
static inline void cgroups_follow(struct cgroups *cgroups, struct process *process, uint64_t time)
{
    if (cgroups->is_live && time >= process->cgroup_trusted_until)
        cgroups_look_up(cgroups, process, time);
}
