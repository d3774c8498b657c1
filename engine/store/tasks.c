#include "engine/store/tasks.h"

#include "engine/base/clock.h"
#include "engine/host/cgroup.h"

#define TASK_KEY_SIZE offsetof(struct task, process_serial)

/* Set in a serial number that is made of ids, and so comes out the same if it is made again. */
#define SERIAL_BY_ID (UINT64_C(1) << 61)

enum { FEWEST_TO_FORGET = 16 * 1024 };

void tasks_init(struct tasks *tasks)
{
    *tasks = (struct tasks){
        .threads = g_hash_table_new(NULL, NULL),
        .processes = g_hash_table_new(NULL, NULL),
        .unsettled = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .recent = g_new0(struct thread *, RECENT_THREADS),
        .stand_ins = g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    tasks->boot_offset = clock_read(CLOCK_BOOTTIME);
    tasks->boot_offset -= clock_now();
    table_init(&tasks->table, TASK_KEY_SIZE, sizeof(struct task));
}

static void *look_up(GHashTable *table, int32_t id)
{
    return g_hash_table_lookup(table, GINT_TO_POINTER(id));
}

static void free_thread(struct tasks *tasks, struct thread *thread)
{
    struct process *process = thread->process;
    assert(process->threads > 0);
    process->running_threads -= !thread->exited;
    if (!--process->threads) {
        if (look_up(tasks->processes, process->pid) == process)
            g_hash_table_remove(tasks->processes, GINT_TO_POINTER(process->pid));
        maps_unref(process->maps);
        text_unref(process->name);
        text_unref(process->cgroup);
        identity_unref(process->identity);
        g_free(process);
    }
    if (thread->exited)
        g_queue_unlink(&tasks->exited, &thread->in_exited);
    *tasks_recent(tasks, thread->tid) = NULL;
    g_clear_pointer(&thread->tracked, g_ptr_array_unref);
    g_clear_pointer(&thread->sites, g_array_unref);
    text_unref(thread->name);
    g_free(thread);
}

void tasks_destroy(struct tasks *tasks)
{
    table_sweep(&tasks->table, NULL, task_release);
    FOR_EACH_THREAD (thread, tasks)
        free_thread(tasks, thread);
    g_hash_table_unref(tasks->threads);
    g_hash_table_unref(tasks->processes);
    g_hash_table_unref(tasks->unsettled);
    g_free(tasks->recent);
    g_array_unref(tasks->stand_ins);
    table_destroy(&tasks->table);
}

/* Takes over `name` and `maps`. The caller gives it a thread. */
static struct process *add_process(struct tasks *tasks, int32_t pid, uint64_t since,
                                   struct text *name, struct maps *maps)
{
    struct process *process = g_new(struct process, 1);
    *process = (struct process){.pid = pid,
                                .serial = ++tasks->serials,
                                .since = since,
                                .name = name,
                                .maps = maps,
                                .is_recorded = tasks->are_recorded};
    struct process *previous = look_up(tasks->processes, pid);
    process->identity = identity_new(pid, process->serial, since, name);
    if (previous) {
        previous->is_replaced = true;
        identity_end(previous->identity, since);
    }
    g_hash_table_insert(tasks->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static struct thread *add_thread(struct tasks *tasks, struct process *process,
                                 const struct record *record, struct text *name)
{
    struct thread *thread = g_new(struct thread, 1),
                  *previous = look_up(tasks->threads, record->tid);
    *thread = (struct thread){.process = process,
                              .tid = record->tid,
                              .serial = ++tasks->serials,
                              .last_seen = record->time,
                              .name = text_ref(name)};
    process->threads++;
    process->running_threads++;
    g_hash_table_insert(tasks->threads, GINT_TO_POINTER(record->tid), thread);
    if (previous)
        free_thread(tasks, previous);
    return thread;
}

static struct text *placeholder_name(int32_t pid)
{
    return pid > 0 ? text_format("[pid %d]", pid) : text_new(pid ? "[exiting]" : "[no task]");
}

struct thread *tasks_thread(struct tasks *tasks, const struct record *record)
{
    struct thread **recent = tasks_recent(tasks, record->tid);
    struct thread *thread = *recent;
    if (!thread || thread->tid != record->tid)
        thread = look_up(tasks->threads, record->tid);
    if (!thread || thread->process->pid != record->pid || thread->process->is_replaced) {
        struct process *process = look_up(tasks->processes, record->pid);
        bool is_by_id = tasks->are_recorded && record->type == RECORD_SAMPLE;
        if (!process) {
            process = add_process(tasks, record->pid, 0, placeholder_name(record->pid), maps_new());
            if (is_by_id)
                process->identity->serial = process->serial = SERIAL_BY_ID | (uint32_t)record->pid;
        }
        thread = add_thread(tasks, process, record, process->name);
        if (is_by_id)
            thread->serial = SERIAL_BY_ID | hash_pair(process->serial, (uint32_t)record->tid) >> 3;
    }
    *recent = thread;
    return thread;
}

void task_hold(struct task *task)
{
    text_ref(task->name);
    text_ref(task->process_name);
    text_ref(task->cgroup);
    text_ref(task->cgroup_unit);
    text_ref(task->host);
    identity_ref(task->identity);
}

void task_release(void *task)
{
    text_unref(((struct task *)task)->name);
    text_unref(((struct task *)task)->process_name);
    text_unref(((struct task *)task)->cgroup);
    text_unref(((struct task *)task)->cgroup_unit);
    text_unref(((struct task *)task)->host);
    identity_unref(((struct task *)task)->identity);
}

static void set_cgroup(struct task *task, struct text *cgroup)
{
    if (!cgroup || task->cgroup == cgroup)
        return;
    text_replace(&task->cgroup, text_ref(cgroup));
    text_replace(&task->cgroup_unit, cgroup_unit_name(cgroup->chars));
}

static uint32_t intern(struct tasks *tasks, struct task task)
{
    task.host = task.host ?: tasks->host;
    task.name_id = task.name->id;
    task.process_name_id = task.process_name->id;
    uint32_t id = table_intern(&tasks->table, &task, TASK_KEY_SIZE);
    struct task *entry = table_at(&tasks->table, id);
    if (!entry->name) {
        task_hold(memcpy(entry, &task, sizeof task));
        entry->cgroup_unit = task.cgroup ? cgroup_unit_name(task.cgroup->chars) : NULL;
    }
    return id;
}

uint32_t tasks_intern(struct tasks *tasks, struct thread *thread)
{
    const struct process *process = thread->process;
    thread->named_at = process->changes;
    thread->task = intern(tasks, (struct task){.thread_serial = thread->serial,
                                               .cgroup_moves = process->cgroup_moves,
                                               .user_changes = process->identity->user_changes,
                                               .identity = process->identity,
                                               .process_serial = process->serial,
                                               .pid = process->pid,
                                               .tid = thread->tid,
                                               .name = thread->name,
                                               .process_name = process->name,
                                               .cgroup = process->cgroup});
    /* The task may be from before the cgroup was asked for. */
    set_cgroup(table_at(&tasks->table, thread->task), process->cgroup);
    GArray *unsettled =
        process->cgroup_is_expected
            ? g_hash_table_lookup(tasks->unsettled, GSIZE_TO_POINTER(process->serial))
            : NULL;
    if (unsettled)
        g_array_append_val(unsettled, thread->task);
    return thread->task;
}

void tasks_take_reading(struct tasks *tasks, struct identity *identity,
                        const struct process_record *reading)
{
    unsigned user_changes = identity->user_changes;
    identity_take_reading(identity, reading);
    struct process *process = look_up(tasks->processes, identity->pid);
    if (process && process->identity == identity && identity->user_changes != user_changes)
        process->changes++;
}

void tasks_link_parents(struct tasks *tasks)
{
    FOR_EACH_THREAD (thread, tasks) {
        struct identity *identity = thread->process->identity;
        if (identity->parent || identity->parent_pid <= 0 || identity->started)
            continue;
        const struct process *parent = look_up(tasks->processes, identity->parent_pid);
        if (parent)
            identity_set_parent(identity, parent->identity);
    }
}

void tasks_expect_cgroup(struct tasks *tasks, struct process *process)
{
    assert(!process->cgroup_is_expected);
    process->cgroup_is_expected = true;
    process->changes++;
    g_hash_table_insert(tasks->unsettled, GSIZE_TO_POINTER(process->serial),
                        g_array_new(FALSE, FALSE, sizeof(uint32_t)));
}

void tasks_settle_cgroup(struct tasks *tasks, int32_t pid, uint64_t serial, struct text *cgroup)
{
    const GArray *ids = g_hash_table_lookup(tasks->unsettled, GSIZE_TO_POINTER(serial));
    assert(ids);
    for (size_t i = 0; i < ids->len; i++)
        if (g_array_index(ids, uint32_t, i))
            set_cgroup(table_at(&tasks->table, g_array_index(ids, uint32_t, i)), cgroup);
    g_hash_table_remove(tasks->unsettled, GSIZE_TO_POINTER(serial));
    struct process *process = look_up(tasks->processes, pid);
    if (!process || process->serial != serial)
        return;
    process->cgroup_is_expected = process->cgroup_is_unsure = false;
    if (cgroup)
        text_replace(&process->cgroup, text_ref(cgroup));
}

void process_move(struct process *process, struct text *cgroup)
{
    text_replace(&process->cgroup, cgroup);
    process->cgroup_moves++;
    process->changes++;
}

static void inherit_cgroup(struct process *process, const struct process *from)
{
    process->cgroup = text_ref(from->cgroup);
    process->cgroup_is_unsure = from->cgroup_is_unsure || from->cgroup_is_expected;
}

uint32_t tasks_intern_named(struct tasks *tasks, const struct named_task *named)
{
    g_autoptr(Text) name = text_new(named->name), process_name = text_new(named->process_name),
                    cgroup = named->cgroup ? text_new(named->cgroup) : NULL;
    return intern(tasks, (struct task){
                             .thread_serial = named->thread_serial,
                             .process_serial = named->process_serial,
                             .pid = named->pid,
                             .tid = named->tid,
                             .name = name,
                             .process_name = process_name,
                             .cgroup = cgroup,
                             .identity = named->identity,
                             .user_changes = named->user_changes,
                             .host = named->host,
                         });
}

static void descend_from(struct process *child, int32_t parent_pid, const struct process *parent)
{
    child->ancestors[0] = child->identity->parent_pid = parent_pid;
    if (parent && parent_pid > 0)
        identity_set_parent(child->identity, parent->identity);
    for (size_t i = 1; parent && i < ANCESTORS; i++)
        child->ancestors[i] = parent->ancestors[i - 1];
}

void tasks_fork(struct tasks *tasks, const struct thread *parent, const struct record *child)
{
    struct process *process = parent->process;
    if (child->pid != process->pid) {
        process = add_process(tasks, child->pid, child->time, text_ref(parent->name),
                              maps_ref(process->maps));
        process->program = parent->process->program;

        inherit_cgroup(process, parent->process);
        identity_inherit_user(process->identity, parent->process->identity);
        process->identity->is_fork = true;
        process->is_32_bit = parent->process->is_32_bit;
        process->jit_remedy = parent->process->jit_remedy;
        process->born = child->time + tasks->boot_offset;
        descend_from(process, parent->process->pid, parent->process);
    }
    add_thread(tasks, process, child, parent->name)->born = child->time;
}

void tasks_exec(struct tasks *tasks, const struct task_record *exec)
{
    const struct record *head = &exec->head;
    const struct process *before = look_up(tasks->processes, head->pid);
    struct process *process =
        add_process(tasks, head->pid, head->time, text_new(exec->name), maps_new());
    process->born = head->time + tasks->boot_offset;
    if (before) {
        memcpy(process->ancestors, before->ancestors, sizeof process->ancestors);
        inherit_cgroup(process, before);
        identity_inherit_user(process->identity, before->identity);
        process->identity->parent_pid = before->identity->parent_pid;
        process->identity->parent = identity_ref(before->identity->parent);
    }
    add_thread(tasks, process, head, process->name);
}

void tasks_name(struct tasks *tasks, const struct task_record *named)
{
    struct thread *thread = tasks_thread(tasks, &named->head);
    /* A scan of /proc can arrive after records that overtook it. */
    if (named->head.type == RECORD_FOUND && named->head.time < thread->last_seen)
        return;
    if (named->born && !thread->process->born) {
        thread->process->born = named->born;
        descend_from(thread->process, named->parent, look_up(tasks->processes, named->parent));
    }
    thread->last_seen = named->head.time;
    thread->task = 0;
    text_replace(&thread->name, text_new(named->name));
    if (thread->tid == thread->process->pid) {
        text_replace(&thread->process->name, text_ref(thread->name));
        text_replace(&thread->process->identity->name, text_ref(thread->name));
        thread->process->changes++;
    }
}

static void mark_exited(struct tasks *tasks, struct thread *thread, uint64_t time)
{
    if (!thread || thread->exited)
        return;
    thread->exited = thread->last_seen = MAX(time, 1);
    if (!--thread->process->running_threads)
        identity_end(thread->process->identity, time);
    thread->in_exited.data = thread;
    g_queue_push_tail_link(&tasks->exited, &thread->in_exited);
}

void tasks_exit(struct tasks *tasks, const struct record *exit)
{
    mark_exited(tasks, look_up(tasks->threads, exit->tid), exit->time);
}

void tasks_revive(struct tasks *tasks, struct thread *thread)
{
    assert(thread->exited);
    g_queue_unlink(&tasks->exited, &thread->in_exited);
    thread->exited = 0;
    thread->process->running_threads++;
    thread->process->identity->ended = 0;
}

void tasks_exit_unseen(struct tasks *tasks, uint64_t time)
{
    FOR_EACH_THREAD (thread, tasks)
        if (thread->last_seen < time)
            mark_exited(tasks, thread, time);
}

void tasks_free_exited(struct tasks *tasks, uint64_t time)
{
    while (!g_queue_is_empty(&tasks->exited)) {
        struct thread *thread = g_queue_peek_head(&tasks->exited);
        assert(thread->exited);
        if (thread->exited >= time)
            break;
        g_hash_table_remove(tasks->threads, GINT_TO_POINTER(thread->tid));
        free_thread(tasks, thread);
    }
}

/* Whether its next sample would make the thread again just as it is, with its process if need be.
 */
static bool is_only_ids(const struct thread *thread)
{
    const struct process *process = thread->process;
    if (!(thread->serial & SERIAL_BY_ID) || thread->name != process->name || thread->exited ||
        thread->tracked)
        return false;
    return process->threads > 1 || (process->serial & SERIAL_BY_ID && !process->changes &&
                                    !g_tree_nnodes(process->maps->tree));
}

void tasks_forget_unnamed(struct tasks *tasks)
{
    if (!tasks->are_recorded ||
        g_hash_table_size(tasks->threads) < FEWEST_TO_FORGET + 2 * tasks->unforgotten)
        return;
    FOR_EACH_THREAD (thread, tasks) {
        if (is_only_ids(thread)) {
            g_hash_table_iter_remove(&iterator);
            free_thread(tasks, thread);
        }
    }
    tasks->unforgotten = g_hash_table_size(tasks->threads);
}

struct process *tasks_find_process(const struct tasks *tasks, int32_t pid)
{
    return look_up(tasks->processes, pid);
}

bool tasks_process_lives(const struct tasks *tasks, int32_t pid, uint64_t serial)
{
    const struct process *process = look_up(tasks->processes, pid);
    return process && process->serial == serial;
}

struct process_ref thread_process_ref(const struct thread *thread, const struct mapping *mapping)
{
    const struct process *process = thread->process;
    struct process_ref process_ref = {.pid = process->pid,
                                      .tid = thread->tid,
                                      .start = mapping ? mapping->start : 0,
                                      .end = mapping ? mapping->end : 0,
                                      .is_recorded = process->is_recorded,
                                      .born = process->born};
    memcpy(process_ref.ancestors, process->ancestors, sizeof process_ref.ancestors);
    return process_ref;
}

void tasks_mark_modules(const struct tasks *tasks, bool *used)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_THREAD (thread, tasks)
        if (g_hash_table_add(seen, thread->process->maps))
            maps_mark_modules(thread->process->maps, used);
}

/* A task that is gone leaves a 0. */
static void renumber_unsettled(void *serial G_GNUC_UNUSED, void *value, void *new_ids)
{
    GArray *ids = value;
    for (size_t i = 0; i < ids->len; i++)
        g_array_index(ids, uint32_t, i) =
            ((const uint32_t *)new_ids)[g_array_index(ids, uint32_t, i)];
}

void tasks_compact(struct tasks *tasks, const uint32_t *new_ids)
{
    g_hash_table_foreach(tasks->unsettled, renumber_unsettled, (void *)new_ids);
    table_compact(&tasks->table, new_ids, task_release);
    g_array_set_size(tasks->stand_ins, 0);
    FOR_EACH_THREAD (thread, tasks)
        thread->task = 0;
}
