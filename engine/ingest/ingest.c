#include "engine/ingest/ingest.h"

#include "engine/ingest/sample.h"

#define LINGER SECOND /* how long after its exit a thread's samples still get its name */

enum { MOST_EMPTY_SLICES = 4096 };

static void hear_name(void *runtimes, struct module *module, const char *symbol)
{
    runtimes_note_name(runtimes, module, symbol);
}

void ingest_init(struct ingest *ingest, const struct source *source, uint64_t slice, size_t budget,
                 struct retention retention)
{
    *ingest = (struct ingest){.retention = retention,
                              .addresses = g_new(uint64_t, LARGEST_MAX_STACK),
                              .stack_pointers = g_new(uint64_t, LARGEST_MAX_STACK),
                              .frame_pointers = g_new(uint64_t, LARGEST_MAX_STACK),
                              .runtime_frames = g_new(struct runtime_frame, LARGEST_MAX_STACK),
                              .kernel = MODULE_KERNEL};
    struct profile *profile = &ingest->profile;
    profile_init(profile, source, slice, budget);
    ingest->retention.holds = g_ptr_array_new();
    ingest->slice_end = cadence_next(&profile->cadence, source->start);
    trackers_init(&ingest->trackers, ingest);
    objects_init(&ingest->objects, &profile->details);
    cpu_times_init(&ingest->cpu_times);
    loader_init(&ingest->loader, &profile->stacks, source);
    jits_init(&ingest->jits, &profile->stacks);
    unwinder_init(&ingest->unwinder, &profile->stacks);
    cgroups_init(&ingest->cgroups, &profile->tasks, source->is_live);
    identities_init(&ingest->identities, &profile->tasks, source->is_live);
    runtimes_init(&ingest->runtimes, &profile->stacks, &profile->tasks);
    ingest->loader.on_name = hear_name;
    ingest->loader.listener = &ingest->runtimes;
    table_init(&ingest->paths, sizeof(uint64_t), sizeof(struct known_path));
}

bool ingest_destroy(struct ingest *ingest)
{
    if (!jits_destroy(&ingest->jits) || !unwinder_destroy(&ingest->unwinder) ||
        !cgroups_destroy(&ingest->cgroups) || !identities_destroy(&ingest->identities) ||
        !runtimes_destroy(&ingest->runtimes))
        return false;
    loader_discard(&ingest->loader, modules_sweep(&ingest->profile.modules, NULL));
    if (!loader_destroy(&ingest->loader))
        return false;
    table_destroy(&ingest->paths);
    g_free(ingest->addresses);
    g_free(ingest->stack_pointers);
    g_free(ingest->frame_pointers);
    g_free(ingest->runtime_frames);
    objects_destroy(&ingest->objects);
    cpu_times_destroy(&ingest->cpu_times);
    trackers_destroy(&ingest->trackers);
    g_ptr_array_unref(ingest->retention.holds);
    profile_destroy(&ingest->profile);
    return true;
}

void ingest_collect(struct ingest *ingest)
{
    struct profile *profile = &ingest->profile;
    uint64_t renames = profile->stacks.renames;
    jobs_finish(&ingest->loader.done);
    jobs_finish(&ingest->jits.done);
    jobs_finish(&ingest->unwinder.done);
    jobs_finish(&ingest->cgroups.done);
    jobs_finish(&ingest->identities.done);
    if (ingest->runtimes.source)
        jobs_finish(&ingest->runtimes.done);
    cgroups_send(&ingest->cgroups);
    identities_send(&ingest->identities);
    if (profile->stacks.renames != renames)
        loader_request(&ingest->loader, true);
}

bool ingest_is_naming(const struct ingest *ingest)
{
    return ingest->loader.load_jobs || ingest->jits.reads || ingest->cgroups.awaited ||
           ingest->identities.awaited;
}

static void seal(struct ingest *ingest, uint64_t end)
{
    struct profile *profile = &ingest->profile;
    ingest->slice_end = end;
    trackers_end_slice(&ingest->trackers, end);
    loader_request(&ingest->loader, true);
    jits_advance(&ingest->jits, &profile->tasks, end, true);
    store_seal(&profile->store, end - profile->cadence.start);
    ingest->slice_end = cadence_next(&profile->cadence, end);
    tasks_free_exited(&profile->tasks, clock_span(LINGER, end));
    runtimes_advance(&ingest->runtimes, end);
    history_trim(ingest);
}

static void advance(struct ingest *ingest, uint64_t time)
{
    struct profile *profile = &ingest->profile;
    /* Intervals in which nothing happened are reported too, each by itself. */
    size_t one_by_one = ingest->retention.keeps_unreported ? MOST_EMPTY_SLICES : 1;
    for (; one_by_one && time >= ingest->slice_end; one_by_one--)
        seal(ingest, ingest->slice_end);
    if (time < ingest->slice_end)
        return;
    /* However long the rest of the silence, it takes one empty slice. */
    uint64_t elapsed = time - profile->cadence.start;
    seal(ingest, MAX(ingest->slice_end, time - elapsed % profile->cadence.slice));
    if (time >= ingest->slice_end)
        seal(ingest, ingest->slice_end);
}

/* A range can then begin where the topic does, so that its rates are right from the first. */
static void cut_slice_for_topic(struct ingest *ingest, const struct count_record *change)
{
    const struct profile *profile = &ingest->profile;
    if (!change->starts)
        return;
    advance(ingest, change->head.time);
    if (change->head.time > profile->cadence.start + profile_now(profile))
        seal(ingest, change->head.time);
}

/* A program that moves its text to huge pages maps anonymous memory over it. A library's place, on
 * the other hand, may have been unmapped unseen. */
static bool is_moved_text(struct process *process, const struct mapping *anonymous)
{
    const struct mapping *before = maps_find(process->maps, anonymous->start);
    return before && before->module == process->program && anonymous->end <= before->end;
}

static void add_mapping(struct ingest *ingest, const struct map_record *map)
{
    struct profile *profile = &ingest->profile;
    struct thread *thread = tasks_thread(&profile->tasks, &map->head);
    struct process *process = thread->process;
    /* A scan of /proc can describe the program before an exec that is already known. */
    if (map->head.time < process->since)
        return;
    /* At a setuid exec the kernel writes an exit before the program is mapped. */
    if (thread->exited && process->since && !process->program)
        tasks_revive(&profile->tasks, thread);
    uint32_t module = modules_intern(&profile->modules, map);
    struct mapping mapping = {map->start, map->start + map->length, map->offset,
                              runtimes_module_for(&ingest->runtimes, process, module)};
    if (!process->program && mapping.module != MODULE_ANONYMOUS)
        process->program = mapping.module;
    if (mapping.module != MODULE_ANONYMOUS || !is_moved_text(process, &mapping))
        maps_insert(&process->maps, mapping);
    if (g_str_equal(map->path, "[vdso]"))
        process->is_32_bit = map->start <= UINT32_MAX;
    jits_note_mapping(&ingest->jits, thread, map);
    runtimes_note_mapping(&ingest->runtimes, thread, &mapping);
}

/* A child that is gone before it is looked up is taken to be in its parent's cgroup. */
static void start_thread(struct ingest *ingest, const struct fork_record *fork)
{
    struct profile *profile = &ingest->profile;
    const struct record *child = &fork->head;
    struct thread *parent = tasks_thread(
        &profile->tasks,
        &(struct record){.time = child->time, .pid = fork->parent_pid, .tid = fork->parent_tid});
    if (!profile->ignored.cgroups)
        cgroups_follow(&ingest->cgroups, parent->process, child->time);
    /* A child has its parent's command line and user, and may be gone too soon to be asked. */
    if (!profile->ignored.tasks && child->pid != fork->parent_pid &&
        ingest->identities.follows_parents)
        identities_look_up(&ingest->identities, parent->process->identity);
    const struct runtime *runtime = parent->process->runtime;
    tasks_fork(&profile->tasks, parent, child);
    if (runtime)
        runtimes_note_fork(&ingest->runtimes, runtime,
                           tasks_thread(&profile->tasks, child)->process);
}

static void exec(struct ingest *ingest, const struct task_record *record)
{
    struct tasks *tasks = &ingest->profile.tasks;
    if (ingest->trackers.count)
        trackers_end_thread(&ingest->trackers, tasks_thread(tasks, &record->head),
                            record->head.time);
    tasks_exec(tasks, record);
}

static void take_reading(struct tasks *tasks, const struct process_record *reading)
{
    struct process *process = tasks_find_process(tasks, reading->head.pid);
    if (process && process->since == reading->since)
        tasks_take_reading(tasks, process->identity, reading);
}

static void renew_kernel(struct ingest *ingest)
{
    ingest->kernel =
        modules_add(&ingest->profile.modules, CODE_KERNEL,
                    &(struct origin){.path = "[kernel]", .inode = ++ingest->loader.kernel_changes});
}

/* Each copy of an inherited clock starts a whole period, so a briefer thread is never sampled. */
static void end_thread(struct ingest *ingest, const struct record *exit)
{
    struct profile *profile = &ingest->profile;
    const struct source *source = profile->source;
    struct thread *thread = tasks_thread(&profile->tasks, exit);
    const struct event_kind *kind = source->events;
    uint64_t period = kind->frequency ? SECOND / kind->frequency : kind->period;
    if (source->follows_threads && kind->is_clock && !thread->exited &&
        exit->time < thread->born + 2 * period)
        profile->store.open.tallies[TALLY_BRIEF_THREADS]++;
    trackers_end_thread(&ingest->trackers, thread, exit->time);
    tasks_exit(&profile->tasks, exit);
}

/* Nothing that spans records may reach across a gap. */
static void open_gap(struct ingest *ingest, uint64_t from, uint64_t until)
{
    trackers_forget(&ingest->trackers, from);
    ingest->gap_until = MAX(ingest->gap_until, until);
}

static void lose(struct ingest *ingest, const struct count_record *lost)
{
    struct profile *profile = &ingest->profile;
    profile->store.open.tallies[lost->event == NO_EVENT ? TALLY_LOST_TRACKING : TALLY_LOST] +=
        lost->count;
    /* In a file, this is all that marks a gap. It may have begun anywhere in the open slice. */
    if (profile->source->is_recorded && lost->event != NO_EVENT)
        open_gap(ingest, profile->cadence.start + profile_now(profile), lost->head.time);
}

static void read_cost(struct ingest *ingest, const struct cost_record *record)
{
    struct cost *cost = &ingest->profile.cost;
    overhead_add(&ingest->profile.store.open.overhead, chores_settle(&ingest->chores, record));
    cost->resident_bytes = record->resident_bytes;
    if (cost->at && ingest->slice_end - cost->at < SECOND / 3)
        return;
    if (cost->at)
        cost->share =
            (double)(record->cpu_time - cost->cpu_time) / (double)(ingest->slice_end - cost->at);
    cost->at = ingest->slice_end;
    cost->cpu_time = record->cpu_time;
}

static void end_run(struct ingest *ingest, const struct count_record *end)
{
    struct profile *profile = &ingest->profile;
    uint64_t time = MAX(end->head.time, profile->cadence.start + profile_now(profile) + 1);
    advance(ingest, time - 1);
    trackers_end_run(&ingest->trackers, time);
    seal(ingest, time);
    store_release(&profile->store);
    jits_advance(&ingest->jits, &profile->tasks, FOREVER, false);
    profile->ending = (enum ending)end->ending;
}

/* What a scan of /proc found holds at once, whatever its time. */
static bool is_from_scan(const struct count_record *change)
{
    return change->switch_kind == SWITCH_FOUND_ASLEEP ||
           change->switch_kind == SWITCH_FOUND_RUNNING;
}

/* For the records that tell of tasks and their code. */
static void apply_to_tasks(struct ingest *ingest, const struct record *record)
{
    struct tasks *tasks = &ingest->profile.tasks;
    const void *whole = record;
    switch (record->type) {
    case RECORD_MAP:
        add_mapping(ingest, whole);
        break;
    case RECORD_FORK:
        start_thread(ingest, whole);
        break;
    case RECORD_EXEC:
        exec(ingest, whole);
        break;
    case RECORD_RENAME:
    case RECORD_FOUND:
        tasks_name(tasks, whole);
        break;
    case RECORD_EXIT:
        end_thread(ingest, record);
        break;
    case RECORD_PROCESS:
        take_reading(tasks, whole);
        break;
    case RECORD_SCANNED:
        tasks_link_parents(tasks);
        tasks_exit_unseen(tasks, ((const struct count_record *)whole)->scan_start);
        objects_retry_locks(ingest);
        break;
    case RECORD_KERNEL_CODE:
        jits_note_kernel_code(&ingest->jits, whole);
        break;
    case RECORD_KERNEL_CHANGED:
        renew_kernel(ingest);
        break;
    default:
        g_assert_not_reached();
    }
}

/* For the records that tell how the run itself is going. */
static void apply_to_run(struct ingest *ingest, const struct record *record)
{
    struct profile *profile = &ingest->profile;
    const void *whole = record;
    const struct count_record *count = whole;
    uint64_t *tallies = profile->store.open.tallies;
    switch (record->type) {
    case RECORD_EVENTS_CHANGED:
        profile_follow_source(profile);
        trackers_start_new(&ingest->trackers, ingest);
        break;
    case RECORD_SLOWED:
        profile->slowdown = (unsigned)count->slowdown;
        break;
    case RECORD_GAP:
        open_gap(ingest, record->time, count->gap_end);
        break;
    case RECORD_UNWATCHED:
        tallies[TALLY_UNWATCHED] += (count->duration + MILLISECOND - 1) / MILLISECOND;
        break;
    case RECORD_LOST:
        lose(ingest, count);
        break;
    case RECORD_THROTTLE:
        /* The kernel limits samples per tick, and an idle CPU has no ticks: any rate gets there. */
        tallies[TALLY_THROTTLES] += record->tid != 0;
        break;
    case RECORD_LOAD:
        store_add_load(&profile->store, record->cpu, &((const struct load_record *)whole)->load);
        break;
    case RECORD_MACHINE:
        machine_state_add(&profile->store.open.machine,
                          &((const struct machine_record *)whole)->state);
        break;
    case RECORD_COST:
        read_cost(ingest, whole);
        break;
    case RECORD_NOTE:
        notes_add_record(profile->notes, whole);
        break;
    default:
        g_assert_not_reached();
    }
}

void ingest_apply(struct ingest *ingest, const struct record *record)
{
    struct profile *profile = &ingest->profile;
    assert(!profile->ending && record->size % 8 == 0);
    const void *whole = record;
    if (!profile->source->is_recorded)
        chores_count(&ingest->chores, profile->source, record);
    switch ((enum record_type)record->type) {
    case RECORD_SAMPLE:
        advance(ingest, record->time);
        if (record->time >= profile->cadence.start)
            sample_count(ingest, whole);
        break;
    case RECORD_CPU_TIME:
        if (record->time >= profile->cadence.start)
            cpu_times_add(&ingest->cpu_times, whole);
        break;
    case RECORD_SWITCH_STACK:
    case RECORD_BRIEF:
    case RECORD_WATCH:
        advance(ingest, record->time);
        break;
    case RECORD_SWITCH:
        if (!is_from_scan(whole))
            advance(ingest, record->time);
        break;
    case RECORD_TIMING:
        advance(ingest, record->time);
        timings_hear(ingest, whole);
        break;
    case RECORD_PART:
        advance(ingest, record->time);
        profile->source->apply_part(profile->source, ingest,
                                    ((const struct part_record *)whole)->part);
        break;
    case RECORD_SLEEPER:
        break;
    case RECORD_TOPIC:
        cut_slice_for_topic(ingest, whole);
        break;
    case RECORD_WALK:
        runtimes_note_walk(&ingest->runtimes, whole);
        return;
    case RECORD_MAP:
    case RECORD_FORK:
    case RECORD_EXEC:
    case RECORD_RENAME:
    case RECORD_FOUND:
    case RECORD_EXIT:
    case RECORD_PROCESS:
    case RECORD_SCANNED:
    case RECORD_KERNEL_CODE:
    case RECORD_KERNEL_CHANGED:
        apply_to_tasks(ingest, record);
        break;
    case RECORD_EVENTS_CHANGED:
    case RECORD_SLOWED:
    case RECORD_GAP:
    case RECORD_UNWATCHED:
    case RECORD_LOST:
    case RECORD_THROTTLE:
    case RECORD_LOAD:
    case RECORD_MACHINE:
    case RECORD_COST:
    case RECORD_NOTE:
        apply_to_run(ingest, record);
        break;
    case RECORD_TICK:
        advance(ingest, record->time);
        loader_request(&ingest->loader, false);
        jits_advance(&ingest->jits, &profile->tasks, record->time, false);
        break;
    case RECORD_END:
        end_run(ingest, whole);
        break;
    }
    trackers_hear(&ingest->trackers, record);
    runtimes_forget_walk(&ingest->runtimes);
}
