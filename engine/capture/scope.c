#include "engine/capture/scope.h"

#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/host/proc.h"
#include "engine/host/user_watch.h"
#include "engine/model/batch.h"

/* Where nothing tells of a setuid() or a move to another cgroup, /proc is read this often. */
#define LOOK_UP_INTERVAL SECOND

enum { MEMBERS_SWEPT_ABOVE = 1024, MOST_ANCESTORS = 64 };

/* What is known about one process. */
struct member {
    /* See target_group_memberships(); in a family, 1. It is the target's if it has any. */
    uint64_t memberships;
    uint64_t checked;    /* when it was looked up, for a group */
    uint64_t found_gone; /* when a sweep found it gone */
    bool is_unknown;     /* it was gone before it could be placed */
    bool awaits_exec;    /* a command's samples count from its exec */
    uint64_t exec_time;  /* until the program is mapped; then 0 */
};

struct scope {
    const struct target *target;
    GHashTable *members;        /* by pid */
    struct thread_map *threads; /* when only some threads are wanted */
    struct user_watch *users;   /* or NULL */
    struct cgroup_watch *cgroups;
    bool cgroups_are_stale;
    uint64_t gap_until; /* the end of the last gap, or 0 */
    size_t sweep_above;
    GArray *strays; /* or NULL when they are not looked for */
    uint64_t pending_exec;
};

static struct member *member_of(const struct scope *scope, int32_t pid)
{
    return g_hash_table_lookup(scope->members, GINT_TO_POINTER(pid));
}

static struct member *add_member(struct scope *scope, int32_t pid, struct member member)
{
    struct member *copy = g_memdup2(&member, sizeof member);
    g_hash_table_insert(scope->members, GINT_TO_POINTER(pid), copy);
    return copy;
}

static void set_memberships(struct scope *scope, int32_t pid, uint64_t time, uint64_t memberships)
{
    struct member *member = member_of(scope, pid);
    if (scope->strays && memberships && !member->memberships)
        g_array_append_vals(scope->strays, &(struct stray){.pid = pid, .since = time}, 1);
    member->memberships = memberships;
    member->is_unknown = false;
}

static bool is_told_of_changes(const struct scope *scope)
{
    return scope->target->cgroup ? scope->cgroups != NULL : scope->users != NULL;
}

/* A process that is gone keeps what it inherited. */
static struct member *member_in_group(struct scope *scope, int32_t pid, uint64_t time,
                                      bool has_changed)
{
    struct member *member = member_of(scope, pid);
    if (!member)
        member = add_member(scope, pid, (struct member){.is_unknown = scope->gap_until && pid > 0});
    bool may_be_stale = !is_told_of_changes(scope) || member->checked < scope->gap_until;
    /* Where no sample comes, nothing tells of a move into a version 2 cgroup. */
    may_be_stale |= has_changed && scope->strays && scope->target->cgroup;
    bool is_due = has_changed || clock_span(member->checked, time) > LOOK_UP_INTERVAL;
    if (!member->checked || (may_be_stale && is_due)) {
        uint64_t memberships;
        if (target_group_memberships(scope->target, pid, &memberships))
            set_memberships(scope, pid, time, memberships);
        member->checked = time;
    }
    return member;
}

/* Changes are told from now on, so how things stand must be known now. */
static void start_group(struct scope *scope, GByteArray *notes)
{
    const struct target *target = scope->target;
    if (!is_told_of_changes(scope)) {
        batch_note(notes, "short jobs", "run viewer as root on the host",
                   "the kernel does not tell when a process changes its %s, so one that does is "
                   "placed up to a second late",
                   target->cgroup ? "cgroup" : "user");
        return;
    }
    if (scope->cgroups)
        cgroup_watch_refresh(scope->cgroups);
    g_autoptr(GArray) pids = proc_processes();
    for (size_t i = 0; i < pids->len; i++)
        member_in_group(scope, ids_at(pids, i), clock_now(), false);
}

struct scope *scope_new(const struct target *target, struct cgroup_watch *cgroups,
                        bool finds_strays, GByteArray *notes)
{
    struct scope *scope = g_new0(struct scope, 1);
    scope->target = target;
    scope->cgroups = cgroups;
    scope->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    scope->sweep_above = MEMBERS_SWEPT_ABOVE;
    if (target->kind == TARGET_THREADS)
        scope->threads = thread_map_new((const void *)target->ids->data, target->ids->len);
    for (size_t i = 0; target->family && i < target->family->len; i++)
        add_member(
            scope, ids_at(target->family, i),
            (struct member){.memberships = 1, .awaits_exec = target->kind == TARGET_COMMAND});
    bool is_group = target->kind == TARGET_GROUP;
    if (target->cpu_wide && is_group && !target->cgroup)
        scope->users = user_watch_new(false);
    if (is_group && target->cpu_wide)
        start_group(scope, notes);
    if (finds_strays)
        scope_find_strays(scope);
    return scope;
}

void scope_find_strays(struct scope *scope)
{
    if (scope->strays)
        return;
    scope->strays = g_array_new(FALSE, FALSE, sizeof(struct stray));
    if (scope->target->cpu_wide && !scope->users)
        scope->users = user_watch_new(scope->target->cgroup != NULL);
}

void scope_free(struct scope *scope)
{
    if (!scope)
        return;
    g_hash_table_unref(scope->members);
    thread_map_unref(scope->threads);
    user_watch_free(scope->users);
    g_clear_pointer(&scope->strays, g_array_unref);
    g_free(scope);
}

void scope_adopt(struct scope *scope, int32_t pid)
{
    const struct member *member = member_of(scope, pid);
    if (scope->target->family && (!member || !member->memberships))
        add_member(scope, pid, (struct member){.memberships = 1});
}

GArray *scope_members(const struct scope *scope)
{
    GArray *pids = ids_new();
    GHashTableIter members;
    g_hash_table_iter_init(&members, scope->members);
    for (void *pid, *value; g_hash_table_iter_next(&members, &pid, &value);) {
        const struct member *member = value;
        if (member->memberships)
            g_array_append_vals(pids, &(int32_t){GPOINTER_TO_INT(pid)}, 1);
    }
    return pids;
}

GArray *scope_family(const struct scope *scope)
{
    return scope->target->family ? scope_members(scope) : NULL;
}

int scope_bell(const struct scope *scope)
{
    return scope->users && scope->strays ? user_watch_bell(scope->users) : -1;
}

uint64_t scope_pending_exec(const struct scope *scope)
{
    return scope->pending_exec;
}

bool scope_take_stray(struct scope *scope, struct stray *stray)
{
    if (!scope->strays || !scope->strays->len)
        return false;
    *stray = g_array_index(scope->strays, struct stray, scope->strays->len - 1);
    g_array_set_size(scope->strays, scope->strays->len - 1);
    return true;
}

void scope_hear_of_gap(struct scope *scope, uint64_t until)
{
    const struct target *target = scope->target;
    struct member *command =
        target->kind == TARGET_COMMAND ? member_of(scope, ids_at(target->ids, 0)) : NULL;
    if (command)
        command->awaits_exec = false;
    scope->gap_until = MAX(scope->gap_until, until);
    scope->cgroups_are_stale = scope->cgroups != NULL;
}

static void follow_users(struct scope *scope, uint64_t time)
{
    for (struct user_change change; scope->users && user_watch_next(scope->users, time, &change);) {
        if (scope->target->user < 0)
            continue;
        member_in_group(scope, change.pid, change.time, false);
        set_memberships(scope, change.pid, change.time, change.user == scope->target->user);
    }
}

void scope_begin_pass(struct scope *scope)
{
    if (scope->users && !user_watch_read(scope->users) && scope->target->user >= 0)
        scope_hear_of_gap(scope, clock_now());
    if (scope->cgroups_are_stale)
        cgroup_watch_refresh(scope->cgroups);
    scope->cgroups_are_stale = false;
}

void scope_end_pass(struct scope *scope, uint64_t horizon)
{
    follow_users(scope, horizon);
}

void scope_hear_of_cgroup(struct scope *scope, struct cgroup_membership membership, uint64_t time)
{
    const struct member *member =
        member_of(scope, membership.pid) ?: member_in_group(scope, membership.pid, time, false);
    set_memberships(scope, membership.pid, time,
                    membership.is_within ? member->memberships | membership.hierarchy
                                         : member->memberships & ~membership.hierarchy);
}

/* For a process whose birth may have been lost: it is what its nearest known ancestor is. */
static struct member *place_by_ancestry(struct scope *scope, int32_t pid)
{
    struct proc_stat stat = {.parent = pid};
    const struct member *ancestor = NULL;
    bool is_gone = false;
    for (int i = 0; i < MOST_ANCESTORS && stat.parent > 0 && stat.parent != getpid(); i++) {
        is_gone = !proc_stat(stat.parent, stat.parent, &stat);
        ancestor = is_gone ? NULL : member_of(scope, stat.parent);
        if (is_gone || (ancestor && !ancestor->is_unknown))
            break;
    }
    return add_member(scope, pid,
                      (struct member){.memberships = ancestor ? ancestor->memberships : 0,
                                      .is_unknown = is_gone});
}

/* NULL for a process that has nothing to do with the target. */
static struct member *member_in_family(struct scope *scope, int32_t pid, bool from_thread)
{
    struct member *member = member_of(scope, pid);
    if (!scope->target->with_children || pid <= 0)
        return member;
    if (from_thread && (!member || !member->memberships))
        return add_member(scope, pid, (struct member){.memberships = 1});
    return member || !scope->gap_until ? member : place_by_ancestry(scope, pid);
}

static struct member *find_member(struct scope *scope, int32_t pid, const struct record *record,
                                  bool from_thread)
{
    return scope->target->family
               ? member_in_family(scope, pid, from_thread)
               : member_in_group(scope, pid, record->time, record->type == RECORD_EXEC);
}

/* A process that is gone may still have records in the rings, so it goes once those are past. */
static gboolean is_long_gone(void *pid, void *value, void *record_time)
{
    struct member *member = value;
    if (!member->found_gone && proc_owner(GPOINTER_TO_INT(pid)) < 0)
        member->found_gone = clock_now();
    return member->found_gone && member->found_gone < *(const uint64_t *)record_time;
}

static void follow_fork(struct scope *scope, const struct fork_record *fork, bool from_thread)
{
    if (g_hash_table_size(scope->members) > scope->sweep_above) {
        g_hash_table_foreach_remove(scope->members, is_long_gone, &(uint64_t){fork->head.time});
        scope->sweep_above = MEMBERS_SWEPT_ABOVE + g_hash_table_size(scope->members) * 3 / 2;
    }
    const struct member *parent = find_member(scope, fork->parent_pid, &fork->head, from_thread);
    if (parent && !parent->is_unknown && scope->target->with_children)
        add_member(scope, fork->head.pid,
                   (struct member){.memberships = parent->memberships,
                                   .checked = is_told_of_changes(scope) ? parent->checked : 0});
    else
        g_hash_table_remove(scope->members, GINT_TO_POINTER(fork->head.pid));
}

/* At a setuid exec the kernel ends the thread's own events, and writes an exit before any mapping.
 */
static void follow_exec(struct scope *scope, struct member *member, const struct record *record)
{
    if (scope->strays && member->memberships) {
        if (record->type == RECORD_EXIT && member->exec_time > scope->gap_until)
            g_array_append_vals(
                scope->strays,
                &(struct stray){.pid = record->pid, .since = record->time, .has_shed_events = true},
                1);
        if (record->type == RECORD_EXEC)
            scope->pending_exec = record->time;
        else if (member->exec_time == scope->pending_exec)
            scope->pending_exec = 0;
    }
    member->exec_time = record->type == RECORD_EXEC ? record->time : 0;
    /* Without privileges, all that the rings hold is from the exec on. */
    if (record->type == RECORD_EXEC || !scope->target->cpu_wide)
        member->awaits_exec = false;
}

static enum verdict judge_activity(struct scope *scope, const struct record *record,
                                   bool from_thread)
{
    const struct target *target = scope->target;
    if (from_thread && record->type == RECORD_SAMPLE && target->cpus != target->online &&
        cpu_map_index(target->cpus, record->cpu) < 0)
        return VERDICT_OTHER;
    if (scope->threads)
        return thread_map_index(scope->threads, record->tid) >= 0 ? VERDICT_TARGET : VERDICT_OTHER;
    /* Only the target's threads inherit its events, though a group's members can leave. */
    if (from_thread && target->with_children && (target->family || !target->cpu_wide))
        return VERDICT_TARGET;
    const struct member *member = find_member(scope, record->pid, record, false);
    if (member && member->is_unknown)
        return VERDICT_UNKNOWN;
    return member && member->memberships && (from_thread || !member->awaits_exec) ? VERDICT_TARGET
                                                                                  : VERDICT_OTHER;
}

static enum verdict judge_tracking(struct scope *scope, const struct record *record,
                                   bool from_thread)
{
    const struct target *target = scope->target;
    if (!target->family && !target->cpu_wide)
        return VERDICT_TARGET;
    const struct fork_record *fork = (const void *)record;
    if (record->type == RECORD_FORK && record->pid != fork->parent_pid)
        follow_fork(scope, fork, from_thread);
    struct member *member = find_member(scope, record->pid, record, from_thread);
    if (member)
        follow_exec(scope, member, record);
    /* Any process may join a group, and then its mappings must be known. */
    return !target->family || (member && member->memberships) ? VERDICT_TARGET : VERDICT_OTHER;
}

enum verdict scope_judge(struct scope *scope, const struct record *record, bool from_thread)
{
    if (scope->target->kind == TARGET_SYSTEM)
        return VERDICT_TARGET;
    /* There is no default, so that the compiler asks where each new type of record belongs. */
    switch ((enum record_type)record->type) {
    case RECORD_SAMPLE:
    case RECORD_BRIEF:
    case RECORD_CPU_TIME:
    case RECORD_SWITCH_STACK:
    case RECORD_SLEEPER:
    case RECORD_TIMING:
    case RECORD_WALK:
    case RECORD_SWITCH:
    case RECORD_THROTTLE:
        follow_users(scope, record->time);
        return judge_activity(scope, record, from_thread);
    case RECORD_MAP:
    case RECORD_FORK:
    case RECORD_EXEC:
    case RECORD_RENAME:
    case RECORD_FOUND:
    case RECORD_EXIT:
        follow_users(scope, record->time);
        return judge_tracking(scope, record, from_thread);
    case RECORD_PROCESS: /* only the target's processes are read */
    case RECORD_SCANNED:
    case RECORD_KERNEL_CODE:
    case RECORD_KERNEL_CHANGED:
    case RECORD_EVENTS_CHANGED:
    case RECORD_TOPIC:
    case RECORD_WATCH:
    case RECORD_PART:
    case RECORD_SLOWED:
    case RECORD_GAP:
    case RECORD_LOST:
    case RECORD_UNWATCHED:
    case RECORD_LOAD:
    case RECORD_MACHINE:
    case RECORD_COST:
    case RECORD_NOTE:
    case RECORD_TICK:
    case RECORD_END:
        return VERDICT_TARGET; /* these are about no task */
    }
    return VERDICT_OTHER;
}

bool scope_holds(struct scope *scope, const struct record *found)
{
    const struct member *member = member_of(scope, found->pid);
    if (member && member->awaits_exec)
        return false;
    return scope->target->kind == TARGET_SYSTEM ||
           judge_activity(scope, found, !scope->target->cpu_wide) == VERDICT_TARGET;
}
