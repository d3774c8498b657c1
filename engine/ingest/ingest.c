#include "engine/ingest/ingest.h"

#include "engine/ingest/off_cpu.h"
#include "engine/ingest/latency.h"
#include "engine/ingest/sample.h"

#define LINGER SECOND /* how long after its exit a thread's samples still get its name */

enum { MOST_EMPTY_SLICES = 4096 };

void profile_init(struct profile *profile, const struct source *source, uint64_t slice,
                  struct retention retention)
{
    *profile = (struct profile){.source = source,
                                .cadence = {source->start, slice},
                                .retention = retention,
                                .notes = notes_new()};
    profile->slice_end = cadence_next(&profile->cadence, source->start);
    tasks_init(&profile->tasks);
    profile->tasks.are_recorded = source->is_recorded;
    modules_init(&profile->modules);
    stacks_init(&profile->stacks, &profile->modules);
    store_init(&profile->store);
    loader_init(&profile->loader, &profile->stacks, source->kallsyms);
    jits_init(&profile->jits, &profile->stacks);
    profile->kernel = MODULE_KERNEL;
    unwinder_init(&profile->unwinder, &profile->stacks);
    table_init(&profile->paths, sizeof(uint64_t), sizeof(struct known_path));
    profile->addresses = g_new(uint64_t, LARGEST_MAX_STACK);
    profile->has_off_cpu = source_off_cpu_event(source) >= 0;
    profile->latency_event = (unsigned)MAX(source_latency_event(source), 0);
    profile->stream = source_has_occurrences(source) ? g_new0(struct event_ring, 1) : NULL;
    details_init(&profile->details);
    cpu_times_init(&profile->cpu_times);

    profile->cgroups = source->is_live ? cgroups_new() : NULL;
    profile->slowdown = 1;
}

bool profile_destroy(struct profile *profile)
{
    if (!jits_destroy(&profile->jits) || !unwinder_destroy(&profile->unwinder))
        return false;
    loader_discard(&profile->loader, modules_sweep(&profile->modules, NULL));
    if (!loader_destroy(&profile->loader))
        return false;
    code_unref(profile->code.code);
    table_destroy(&profile->paths);
    g_free(profile->addresses);
    g_clear_pointer(&profile->cgroups, g_hash_table_unref);
    g_clear_pointer(&profile->log, g_array_unref);
    g_free(profile->stream);
    g_free(profile->held_stream);
    details_destroy(&profile->details);
    open_calls_clear(&profile->timed_calls);
    cpu_times_destroy(&profile->cpu_times);
    stacks_destroy(&profile->stacks);
    table_destroy(&profile->modules.table);
    tasks_destroy(&profile->tasks);
    store_destroy(&profile->store);
    g_array_unref(profile->notes);
    return true;
}

void profile_collect(struct profile *profile)
{
    uint64_t renames = profile->stacks.renames;
    jobs_finish(&profile->loader.done);
    jobs_finish(&profile->jits.done);
    jobs_finish(&profile->unwinder.done);
    if (profile->stacks.renames != renames)
        loader_request(&profile->loader, true);
}

bool profile_is_naming(const struct profile *profile)
{
    return profile->loader.load_jobs || profile->jits.reads ||
           (profile->baseline && profile->baseline->loader.load_jobs);
}

static void seal(struct profile *profile, uint64_t end)
{
    profile->slice_end = end;
    if (profile->has_off_cpu)
        off_cpu_charge_all(profile, end);
    loader_request(&profile->loader, true);
    jits_advance(&profile->jits, &profile->tasks, end, true);
    store_seal(&profile->store, end - profile->cadence.start);
    profile->slice_end = cadence_next(&profile->cadence, end);
    tasks_bury(&profile->tasks, clock_span(LINGER, end));
    history_trim(profile);
}

static void advance(struct profile *profile, uint64_t time)
{
    /* Intervals in which nothing happened are reported too, each by itself. */
    size_t one_by_one = profile->retention.keeps_unreported ? MOST_EMPTY_SLICES : 1;
    for (; one_by_one && time >= profile->slice_end; one_by_one--)
        seal(profile, profile->slice_end);
    if (time < profile->slice_end)
        return;
    /* However long the rest of the silence, it takes one empty slice. */
    uint64_t elapsed = time - profile->cadence.start;
    seal(profile, MAX(profile->slice_end, time - elapsed % profile->cadence.slice));
    if (time >= profile->slice_end)
        seal(profile, profile->slice_end);
}

/* A program that moves its text to huge pages maps anonymous memory over it. A library's place, on
 * the other hand, may have been unmapped unseen. */
static bool is_moved_text(struct process *process, const struct mapping *anonymous)
{
    const struct mapping *before = maps_find(process->maps, anonymous->start);
    return before && before->module == process->program && anonymous->end <= before->end;
}

static void add_mapping(struct profile *profile, const struct map_record *map)
{
    struct thread *thread = tasks_thread(&profile->tasks, &map->head);
    struct process *process = thread->process;
    /* A scan of /proc can describe the program before an exec that is already known. */
    if (map->head.time < process->since)
        return;
    /* At a setuid exec the kernel writes an exit before the program is mapped. */
    if (thread->exited && process->since && !process->program)
        tasks_revive(&profile->tasks, thread);
    struct mapping mapping = {map->start, map->start + map->length, map->offset,
                              modules_intern(&profile->modules, map)};
    if (!process->program && mapping.module != MODULE_ANONYMOUS)
        process->program = mapping.module;
    if (mapping.module != MODULE_ANONYMOUS || !is_moved_text(process, &mapping))
        maps_insert(&process->maps, mapping);
    if (g_str_equal(map->path, "[vdso]"))
        process->is_32_bit = map->start <= UINT32_MAX;
    jits_note_mapping(&profile->jits, thread, map);
}

/* A child that is gone before it is looked up is taken to be in its parent's cgroup. */
static void start_thread(struct profile *profile, const struct fork_record *fork)
{
    const struct record *child = &fork->head;
    struct thread *parent = tasks_thread(
        &profile->tasks,
        &(struct record){.time = child->time, .pid = fork->parent_pid, .tid = fork->parent_tid});
    if (!profile->ignored.tasks)
        cgroups_follow(profile->cgroups, parent->process, child->time);
    tasks_fork(&profile->tasks, parent, child);
}

static void exec(struct profile *profile, const struct task_record *record)
{
    const struct record *head = &record->head;
    if (profile->has_off_cpu)
        off_cpu_enter(profile, tasks_thread(&profile->tasks, head), head->time, STATE_UNKNOWN);
    tasks_exec(&profile->tasks, record);
    if (profile->has_off_cpu)
        off_cpu_enter(profile, tasks_thread(&profile->tasks, head), head->time, STATE_RUNNING);
}

static void renew_kernel(struct profile *profile)
{
    profile->kernel = modules_add(
        &profile->modules, CODE_KERNEL,
        &(struct origin){.path = "[kernel]", .inode = ++profile->loader.kernel_changes});
}

/* Each copy of an inherited clock starts a whole period, so a briefer thread is never sampled. */
static void end_thread(struct profile *profile, const struct record *exit)
{
    const struct source *source = profile->source;
    struct thread *thread = tasks_thread(&profile->tasks, exit);
    const struct event_kind *kind = source->events;
    uint64_t period = kind->frequency ? SECOND / kind->frequency : kind->period;
    if (source->follows_threads && kind->is_clock && !thread->exited &&
        exit->time < thread->born + 2 * period)
        profile->store.open.tallies[TALLY_BRIEF_THREADS]++;
    off_cpu_enter(profile, thread, exit->time, STATE_UNKNOWN);
    tasks_exit(&profile->tasks, exit);
}

/* Nothing that spans records may reach across a gap. */
static void open_gap(struct profile *profile, uint64_t from, uint64_t until)
{
    profile->gap_until = MAX(profile->gap_until, until);
    if (profile->has_off_cpu)
        off_cpu_forget(profile, from);
    if (profile->latency_event)
        latency_forget(profile);
}

static void lose(struct profile *profile, const struct count_record *lost)
{
    profile->store.open.tallies[lost->event == NO_EVENT ? TALLY_LOST_TRACKING : TALLY_LOST] +=
        lost->count;
    /* In a file, this is all that marks a gap. */
    if (profile->source->is_recorded && lost->event != NO_EVENT)
        open_gap(profile, lost->head.time, lost->head.time);
}

static void read_cost(struct profile *profile, const struct cost_record *record)
{
    struct cost *cost = &profile->cost;
    cost->resident_bytes = record->resident_bytes;
    if (cost->at && profile->slice_end - cost->at < SECOND / 3)
        return;
    if (cost->at)
        cost->share =
            (double)(record->cpu_time - cost->cpu_time) / (double)(profile->slice_end - cost->at);
    cost->at = profile->slice_end;
    cost->cpu_time = record->cpu_time;
}

static void end_run(struct profile *profile, const struct count_record *end)
{
    uint64_t time = MAX(end->head.time, profile->cadence.start + profile_now(profile) + 1);
    advance(profile, time - 1);
    seal(profile, time);
    store_release(&profile->store);
    jits_advance(&profile->jits, &profile->tasks, FOREVER, false);
    profile->ending = (enum ending)end->count;
}

void profile_apply(struct profile *profile, const struct record *record)
{
    const void *whole = record;
    const struct count_record *count = whole;
    uint64_t *tallies = profile->store.open.tallies;
    switch ((enum record_type)record->type) {
    case RECORD_SAMPLE:
        advance(profile, record->time);
        /* A sleep that begins just before the start is mostly after it, and needs its stack. */
        if (record->time >= profile->cadence.start ||
            profile->source->events[((const struct sample_record *)whole)->event].is_off_cpu)
            sample_count(profile, whole);
        break;
    case RECORD_CPU_TIME:
        if (record->time >= profile->cadence.start)
            cpu_times_add(&profile->cpu_times, whole);
        break;
    case RECORD_SLEEPER:
        off_cpu_keep_stack(profile, whole);
        break;
    case RECORD_SWITCH:
        if (count->count < SWITCH_FOUND_ASLEEP)
            advance(profile, record->time);
        if (profile->has_off_cpu)
            off_cpu_switch(profile, count);
        break;
    case RECORD_MAP:
        add_mapping(profile, whole);
        break;
    case RECORD_FORK:
        start_thread(profile, whole);
        break;
    case RECORD_EXEC:
        exec(profile, whole);
        break;
    case RECORD_RENAME:
    case RECORD_FOUND:
        tasks_name(&profile->tasks, whole);
        break;
    case RECORD_EXIT:
        end_thread(profile, record);
        break;
    case RECORD_SCANNED:
        tasks_exit_silent(&profile->tasks, count->count);
        break;
    case RECORD_KERNEL_CODE:
        jits_note_kernel_code(&profile->jits, whole);
        break;
    case RECORD_KERNEL_CHANGED:
        renew_kernel(profile);
        break;
    case RECORD_ON_CLOCK:
        profile->source = profile->source->on_clock;
        break;
    case RECORD_SLOWED:
        profile->slowdown = (unsigned)count->count;
        break;

    case RECORD_GAP:
        open_gap(profile, record->time, count->count);
        break;
    case RECORD_UNWATCHED:
        tallies[TALLY_UNWATCHED] += (count->count + MILLISECOND - 1) / MILLISECOND;
        break;
    case RECORD_LOST:
        lose(profile, count);
        break;
    case RECORD_THROTTLE:
        /* The kernel limits samples per tick, and an idle CPU has no ticks: any rate gets there. */
        tallies[TALLY_THROTTLES] += record->tid != 0;
        break;
    case RECORD_LOAD:
        store_add_load(&profile->store, record->cpu, &((const struct load_record *)whole)->load);
        break;
    case RECORD_COST:
        read_cost(profile, whole);
        break;
    case RECORD_NOTE:
        notes_add_record(profile->notes, whole);
        break;
    case RECORD_TICK:
        advance(profile, record->time);
        loader_request(&profile->loader, false);
        jits_advance(&profile->jits, &profile->tasks, record->time, false);
        break;
    case RECORD_END:
        end_run(profile, count);
        break;
    }
}
