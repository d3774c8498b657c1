/* Picks the target's records out of those in the rings. It must see them in time order. */
#pragma once

#include "engine/capture/cgroup_watch.h"
#include "engine/capture/target.h"
#include "engine/model/record.h"

enum verdict {
    VERDICT_OTHER,
    VERDICT_TARGET,
    VERDICT_UNKNOWN, /* the process's birth was lost, and it is gone */
};

/*
 * A process of the target that events on threads do not reach: it has shed them at a setuid exec,
 * or has joined the group from outside.
 */
struct stray {
    int32_t pid;
    uint64_t since;
    bool has_shed_events;
};

struct scope;

/*
 * Call it once the events are on. `cgroups` may be NULL. What it cannot follow goes in `notes`.
 * With `finds_strays` it lists those, and its bell rings when there may be one.
 */
struct scope *scope_new(const struct target *target, struct cgroup_watch *cgroups,
                        bool finds_strays, GByteArray *notes);
/* Accepts NULL. */
void scope_free(struct scope *scope);
/* From now on it is as with `finds_strays`. */
void scope_find_strays(struct scope *scope);

/* Call it before each pass over the rings, after reading the pass's horizon. */
void scope_begin_pass(struct scope *scope);
/* Call it when every record from before `horizon` has been judged. */
void scope_end_pass(struct scope *scope, uint64_t horizon);
/*
 * Says whether the record is the target's, and learns from it which processes are. `from_thread`:
 * the event that wrote it follows the target's threads, and not a CPU.
 */
enum verdict scope_judge(struct scope *scope, const struct record *record, bool from_thread);
/* Whether a thread that a scan of /proc found is the target's. */
bool scope_holds(struct scope *scope, const struct record *found);
/* Takes in that a process has been within the cgroup, or outside it, since `time`. */
void scope_hear_of_cgroup(struct scope *scope, struct cgroup_membership membership, uint64_t time);
/* Records may be missing from here to `until`. */
void scope_hear_of_gap(struct scope *scope, uint64_t until);
/* Takes in a process that a scan of /proc found to be the target's. */
void scope_adopt(struct scope *scope, int32_t pid);

/* The processes that are known to be the target's, in a new array. Some may have ended. */
GArray *scope_members(const struct scope *scope);
/* The target's processes, children included; NULL when the target is not a set of processes. */
GArray *scope_family(const struct scope *scope);
/* A descriptor that is readable when a pass is urgent, or -1. */
int scope_bell(const struct scope *scope);
/* When a process of the target began an exec that may yet make it a stray; or 0. */
uint64_t scope_pending_exec(const struct scope *scope);
/* Gives the next stray. False when there is none. */
bool scope_take_stray(struct scope *scope, struct stray *stray);
