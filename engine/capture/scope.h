/* Picks the target's records out of those in the rings. It must see them in time order. */
#pragma once

#include "engine/capture/cgroup_watch.h"
#include "engine/capture/target.h"
#include "engine/record.h"

enum verdict {
    VERDICT_OTHER,
    VERDICT_TARGET,
    VERDICT_UNKNOWN, /* the process's birth was lost, and it is gone */
};

/* What has happened that events on threads do not follow by themselves. */
struct scope_news {
    bool has_newcomer;    /* a process has joined the group */
    uint64_t escape_time; /* when the first process shed them with a setuid exec; or 0 */
};

struct scope;

/* Call it once the events are on. `cgroups` may be NULL. What it cannot follow goes in `notes`. */
struct scope *scope_new(const struct target *target, struct cgroup_watch *cgroups,
                        GByteArray *notes);
void scope_free(struct scope *scope);

/* Call it before each pass over the rings, after reading the pass's horizon. */
void scope_begin_pass(struct scope *scope);
/* `from_thread`: the event that wrote the record follows the target's threads, and not a CPU. */
enum verdict scope_judge(struct scope *scope, const struct record *record, bool from_thread);
/* Whether a thread that a scan of /proc found is the target's. */
bool scope_holds(struct scope *scope, const struct record *found);
void scope_hear_of_cgroup(struct scope *scope, struct cgroup_news news);
/* Records may be missing from here to `until`. */
void scope_hear_of_gap(struct scope *scope, uint64_t until);
/* Takes in a process that a scan of /proc found to be the target's. */
void scope_adopt(struct scope *scope, int32_t pid);

/* The target's processes, children included; NULL when the target is not a set of processes. */
GArray *scope_family(const struct scope *scope);
/* Since the last call. */
struct scope_news scope_take_news(struct scope *scope);
