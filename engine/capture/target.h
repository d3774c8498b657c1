/* What to watch: the user's words, checked against the machine. */
#pragma once

#include "engine/host/cpu_map.h"
#include "engine/host/thread_map.h"

/* As typed; NULL or false when not given. */
struct target_request {
    bool all_cpus, no_inherit;
    const char *pids, *tids, *cpus, *user, *cgroup;
    int32_t command_pid; /* a child that is waiting to exec */
    const char *command_name;
};

/* A group is whatever processes have one user, or are in one cgroup. */
enum target_kind { TARGET_SYSTEM, TARGET_GROUP, TARGET_PROCESSES, TARGET_THREADS, TARGET_COMMAND };

struct target {
    enum target_kind kind;
    GArray *ids;    /* processes or threads, for the last three kinds */
    GArray *family; /* their processes and children, as last known; NULL for the first two kinds */
    int64_t user;   /* or -1 for any */
    const char *cgroup; /* or NULL for any; interned */
    bool with_children;
    bool cpu_wide;          /* events may follow CPUs; the scope picks out the target's records */
    struct cpu_map *online; /* mappings are made on any CPU, so all are listened to */
    struct cpu_map *cpus;   /* the ones to sample */
    char *description;
};

/* What is watched in place of the request goes in `notes`. Destroy the target even if it fails. */
bool target_resolve(struct target *target, const struct target_request *request, GByteArray *notes,
                    struct error *error);
/* One process of a target, without its children. It has no CPUs and no description. */
struct target target_of_process(const struct target *target, int32_t pid);
void target_destroy(struct target *target);

/* Takes in CPUs that have come or gone. `listed` is as given to -C, or NULL. */
bool target_renew_cpus(struct target *target, const char *listed, struct error *error);
/*
 * Gives a bit for each way in which a process is in the group: 1 for a user, and for a
 * cgroup its hierarchies. False when the process is gone.
 */
bool target_group_memberships(const struct target *target, int32_t pid, uint64_t *memberships);
/* Adds the descendants that the family has now, unless children are left out. */
void target_find_children(struct target *target);

/* The processes that the target has now, in a new array. */
GArray *target_processes(const struct target *target);
/*
 * The same from /proc alone, so without children whose parents have ended. It reads nothing that
 * changes during a run, so any thread may call it.
 */
GArray *target_find_processes(const struct target *target);
/* Whether `pid` is a running process, and one of target_processes(). */
bool target_has_process(const struct target *target, int32_t pid);
/* Adds all their threads. Returns how many processes this user may not watch, which are left out.
 */
size_t target_add_threads(const struct target *target, struct thread_map *threads);
/* Whether everything that the user named has ended. */
bool target_has_exited(const struct target *target);
