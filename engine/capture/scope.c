#include "engine/capture/scope.h"

#include "engine/base/clock.h"
#include "engine/capture/proc.h"

#define MEMBER_TRUSTED_FOR SECOND /* no record tells of a setuid() or a move to another cgroup */
#define MEMBERS_SWEPT_ABOVE 1024

/* What is known about one process. */
struct member {
    bool admitted;
    bool awaits_exec; /* a command's samples count from its exec */
    uint64_t checked; /* when it was looked up, for a group */
    uint64_t doomed;  /* when a sweep found it gone */
};

/* The first copy of an event that was heard from, for one thread on one CPU. */
struct voice {
    uint16_t cpu, event;
    uint64_t id;
};

struct scope {
    const struct target *target;
    GHashTable *members;        /* by pid */
    struct thread_map *threads; /* when only some threads are wanted */
    GHashTable *voices;         /* tid to a GArray of struct voice, when events may repeat */
    size_t sweep_above;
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

void scope_adopt(struct scope *scope, int32_t pid)
{
    if (scope->target->kind >= TARGET_PROCESSES && !member_of(scope, pid))
        add_member(scope, pid, (struct member){.admitted = true, .awaits_exec = false});
}

struct scope *scope_new(const struct target *target, bool may_repeat)
{
    struct scope *scope = g_new0(struct scope, 1);
    scope->target = target;
    scope->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    scope->sweep_above = MEMBERS_SWEPT_ABOVE;
    if (may_repeat)
        scope->voices = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    if (target->kind == TARGET_THREADS)
        scope->threads = thread_map_new((const void *)target->ids->data, target->ids->len);
    if (target->kind >= TARGET_PROCESSES) {
        g_autoptr(GArray) pids = target_processes(target);
        for (size_t i = 0; i < pids->len; i++)
            add_member(
                scope, ids_at(pids, i),
                (struct member){.admitted = true,
                                .awaits_exec = target->kind == TARGET_COMMAND && !target->family});
    }
    return scope;
}

void scope_free(struct scope *scope)
{
    if (!scope)
        return;
    g_hash_table_unref(scope->members);
    g_clear_pointer(&scope->voices, g_hash_table_unref);
    thread_map_unref(scope->threads);
    g_free(scope);
}

GArray *scope_processes(const struct scope *scope)
{
    if (scope->target->kind < TARGET_PROCESSES)
        return NULL;
    GArray *pids = ids_new();
    GHashTableIter members;
    g_hash_table_iter_init(&members, scope->members);
    for (void *pid; g_hash_table_iter_next(&members, &pid, NULL);)
        g_array_append_vals(pids, &(int32_t){GPOINTER_TO_INT(pid)}, 1);
    return pids;
}

/* A process that is gone may still have records in the rings, so it goes once those are past. */
static gboolean is_long_gone(void *pid, void *value, void *record_time)
{
    struct member *member = value;
    if (!member->doomed && proc_owner(GPOINTER_TO_INT(pid)) < 0)
        member->doomed = clock_now();
    return member->doomed && member->doomed < *(const uint64_t *)record_time;
}

static void follow_fork(struct scope *scope, const struct fork_record *fork)
{
    if (g_hash_table_size(scope->members) > scope->sweep_above) {
        g_hash_table_foreach_remove(scope->members, is_long_gone, &(uint64_t){fork->head.time});
        scope->sweep_above = MEMBERS_SWEPT_ABOVE + g_hash_table_size(scope->members) * 3 / 2;
    }
    const struct member *parent = member_of(scope, fork->parent_pid);
    if (parent && scope->target->with_children && !scope->threads)
        add_member(scope, fork->head.pid, (struct member){.admitted = parent->admitted});
    else
        g_hash_table_remove(scope->members, GINT_TO_POINTER(fork->head.pid));
}

/* A process that has ended before it is looked up is taken to be where its parent is. */
static bool belongs_to_group(struct scope *scope, const struct record *record)
{
    struct member *member = member_of(scope, record->pid);
    if (!member)
        member = add_member(scope, record->pid, (struct member){0});
    if (!member->checked || record->type == RECORD_EXEC ||
        clock_span(member->checked, record->time) > MEMBER_TRUSTED_FOR) {
        int holds = target_group_holds(scope->target, record->pid);
        if (holds >= 0)
            member->admitted = holds;
        member->checked = record->time;
    }
    return member->admitted;
}

static bool is_first_voice(struct scope *scope, const struct sample_record *sample, uint64_t id)
{
    void *tid = GINT_TO_POINTER(sample->head.tid);
    GArray *voices = g_hash_table_lookup(scope->voices, tid);
    if (!voices) {
        voices = g_array_new(FALSE, FALSE, sizeof(struct voice));
        g_hash_table_insert(scope->voices, tid, voices);
    }
    for (size_t i = 0; i < voices->len; i++) {
        const struct voice *voice = &g_array_index(voices, struct voice, i);
        if (voice->cpu == sample->head.cpu && voice->event == sample->event)
            return voice->id == id;
    }
    g_array_append_vals(voices, &(struct voice){sample->head.cpu, sample->event, id}, 1);
    return true;
}

static bool admits_task(struct scope *scope, const struct record *head)
{
    const struct target *target = scope->target;
    if (scope->threads)
        return thread_map_index(scope->threads, head->tid) >= 0;
    if (target->kind == TARGET_GROUP)
        return !target->cpu_wide || belongs_to_group(scope, head);
    const struct member *member = member_of(scope, head->pid);
    return member ? !member->awaits_exec : !target->cpu_wide && target->with_children;
}

static bool admits_sample(struct scope *scope, const struct sample_record *sample, uint64_t id)
{
    const struct target *target = scope->target;
    if (!target->cpu_wide && target->cpus != target->online &&
        cpu_map_index(target->cpus, sample->head.cpu) < 0)
        return false;
    return (!scope->voices || is_first_voice(scope, sample, id)) &&
           admits_task(scope, &sample->head);
}

bool scope_admits(struct scope *scope, const struct record *record, uint64_t id)
{
    const struct target *target = scope->target;
    if (target->kind == TARGET_SYSTEM || record->type > RECORD_EXIT)
        return true;
    if (record->type == RECORD_SAMPLE)
        return admits_sample(scope, (const void *)record, id);
    if (record->type == RECORD_SWITCH || record->type == RECORD_SLEEPER)
        return admits_task(scope, record);

    const struct fork_record *fork = (const void *)record;
    if (record->type == RECORD_FORK && record->pid != fork->parent_pid)
        follow_fork(scope, fork);
    if (record->type == RECORD_EXIT && scope->voices)
        g_hash_table_remove(scope->voices, GINT_TO_POINTER(record->tid));
    if (target->kind == TARGET_GROUP) {
        /* Any process may join the group, and then its mappings must be known. */
        if (target->cpu_wide && (record->type == RECORD_EXEC || record->tid == record->pid))
            belongs_to_group(scope, record);
        return true;
    }
    struct member *member = member_of(scope, record->pid);
    /* With enable_on_exec, all that the rings hold is from the exec on. */
    if (member &&
        (record->type == RECORD_EXEC || (record->type == RECORD_MAP && !target->cpu_wide)))
        member->awaits_exec = false;
    return member || (!target->cpu_wide && target->with_children && !scope->threads);
}
