/* Which cgroup each process is in, and how much each cgroup is held back. */
#pragma once

#include "engine/store/tasks.h"

/* The table that the functions below keep their readings in. */
GHashTable *cgroups_new(void);
/* No record tells of a move, so a process that is heard from is looked up once a second. */
void cgroups_look_up(GHashTable *cgroups, struct process *process, uint64_t time);
/* Takes a new reading, unless the last is very recent. */
struct stall_shares cgroups_stall_shares(GHashTable *cgroups, const char *path);

static inline void cgroups_follow(GHashTable *cgroups, struct process *process, uint64_t time)
{
    if (cgroups && time >= process->cgroup_trusted_until)
        cgroups_look_up(cgroups, process, time);
}
