#include "engine/capture/opening.h"

#include <unistd.h>

#include "engine/base/descriptors.h"
#include "engine/capture/attach.h"
#include "engine/capture/counter_clock.h"
#include "engine/capture/plan.h"
#include "engine/host/proc.h"
#include "engine/host/refusal.h"
#include "engine/model/batch.h"

enum { MOST_THREAD_EVENTS = 16 * 1024 /* descriptors, where following CPUs is possible instead */ };

/* The events of the request or of one addition, on their way onto the list. */
struct opening {
    struct capture *capture;
    const struct addition *addition; /* or NULL */
    const struct event_specs *specs;
    uint16_t first_number;
    int32_t only_pid; /* or 0 */
    enum wanted_specs wanted;
    struct thread_map *any;    /* for events that follow CPUs */
    struct thread_map *all;    /* those of the target's processes; attach_events() fills it */
    struct thread_map *listed; /* those of -t; otherwise the same as `all` */
    bool has_too_many_threads; /* for events that could follow CPUs instead */
};

/*
 * On a CPU an event misses no brief thread and outlives a setuid exec, and other processes add no
 * more samples than its rate allows. An event that samples every occurrence has no such limit, so
 * it follows the target's threads. So does a user probe: the kernel plants it in the processes
 * whose threads it follows, or else in every process.
 */
static bool spec_follows_threads(const struct opening *opening, const struct event_spec *spec)
{
    const struct target *target = &opening->capture->target;
    if (spec->is_timed)
        return false;
    if (target->cpu_wide && spec->is_in_any_task)
        return false;
    if (!target->cpu_wide || opening->only_pid)
        return true;
    if (spec->is_probe)
        return target->kind != TARGET_SYSTEM;
    if (!target->family || opening->capture->avoids_threads || opening->has_too_many_threads)
        return false;
    /* Other processes' faults would cost them, and the target's samples their rate. */
    if (spec->holds)
        return true;
    return (spec_is_exact(spec) || spec->is_switches) && attr_samples_each(&spec->attr);
}

/* What the members of a group have to share. */
struct group_traits {
    bool follows_threads, changes_with_stacks;
};

/* A group is on CPUs if any member would be, unless there is a probe among them. */
static struct group_traits traits_of_group(const struct opening *opening, const GArray *specs,
                                           size_t leader)
{
    bool all_follow_threads = true, has_probe_on_threads = false, has_stacks = false;
    for (size_t i = leader; i < specs->len; i++) {
        const struct event_spec *spec = &g_array_index(specs, struct event_spec, i);
        if (i - (size_t)spec->leader != leader)
            continue;
        bool follows_threads = spec_follows_threads(opening, spec);
        all_follow_threads &= follows_threads;
        has_probe_on_threads |= follows_threads && spec->is_probe;
        has_stacks |= !spec->without_stacks;
    }
    return (struct group_traits){.follows_threads = all_follow_threads || has_probe_on_threads,
                                 .changes_with_stacks = has_stacks};
}

static void follow_threads(const struct opening *opening, struct perf_event_attr *attr,
                           bool is_side_band)
{
    const struct target *target = &opening->capture->target;
    attr->inherit = target->kind != TARGET_THREADS || is_side_band;
    attr->inherit_thread = attr->inherit && (!target->with_children || opening->only_pid);
    attr->enable_on_exec = target->kind == TARGET_COMMAND && !opening->capture->has_run;
}

static void track_tasks(struct perf_event_attr *attr)
{
    /* mmap2 alone yields nothing unless some event on the system sets mmap. */
    attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task =
        attr->ksymbol = 1;
}

static void note_side_effects(struct capture *capture, const struct event_spec *spec)
{
    const struct perf_event_attr *attr = &spec->attr;
    /* A switch happens in the kernel, so without it the event opens and then samples nothing. */
    if (spec->is_switches && attr->exclude_kernel) {
        g_autofree char *remedy = paranoid_remedy(1);
        batch_note(capture->notes, "no off-CPU stacks", remedy,
                   "time off the CPU is known for each thread, but not the stacks that it is spent "
                   "in: kernel.perf_event_paranoid is %d",
                   paranoid_level());
    }
}

/* Puts one event on the list, changed as the kernel demands. NULL if it will not open at all. */
static struct event *add_event(const struct opening *opening, struct event_spec *spec,
                               uint16_t number, bool on_threads, struct error *error)
{
    struct capture *capture = opening->capture;
    const struct target *target = &capture->target;
    bool is_side_band = is_side_band_event(number);
    /* An inherited event must cover every CPU, or the tasks that it tracks would go unheard. */
    bool needs_all_cpus = (on_threads && !opening->only_pid) || is_side_band ||
                          spec->is_in_any_task || spec->is_switches;
    struct cpu_map *wanted = needs_all_cpus ? target->online : target->cpus;
    g_autoptr(CpuMap) cpus = cpu_map_intersect(wanted, spec->is_timed ? &(struct cpu_map){0} : spec->cpus ?: wanted);
    spec->attr.read_format |=
        PERF_FORMAT_LOST | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (on_threads)
        follow_threads(opening, &spec->attr, is_side_band);
    if (capture->cgroups && (number == NO_EVENT || !is_side_band))
        cgroup_watch_prepare(capture->cgroups, &spec->attr);
    if (spec->watch && (target->kind == TARGET_THREADS || target->cpus != target->online)) {
        error_usage(error, "allocations need whole processes: any thread may free, on any CPU");
        error_remedy(error, "give -p in place of -t, and leave out -C");
        return NULL;
    }
    if (spec->is_probe && !target->cpu_wide) {
        error_set(error, "cannot open %s: probes need privileges", spec->name);
        error_remedy(error, "run viewer as root");
        return NULL;
    }
    if (cpus->count &&
        !negotiate(spec, on_threads ? getpid() : ANY_THREAD, cpus->cpus[0], capture->notes, error))
        return NULL;
    spec->attr.exclude_idle |= target->kind != TARGET_SYSTEM && attr_is_clock(&spec->attr);

    struct event_list *list = capture->list;
    struct thread_map *threads = opening->any;
    if (on_threads)
        threads = is_side_band ? opening->all : opening->listed;
    struct event *leader =
        spec->leader ? event_list_at(list, list->events->len - (size_t)spec->leader) : NULL;
    struct event *event = event_list_add(list, spec->name, &spec->attr, number,
                                         leader ? leader->cpus : cpus, threads);
    event->leader = leader;
    event->follows_threads = on_threads;
    event->only_pid = opening->only_pid;
    event->is_timed = spec->is_timed;
    event->holds = spec->holds;
    event->watch = spec->watch;
    event->is_brief = decoder_layout(&list->decoder, event->layout)->is_brief = spec->is_brief;
    event->filter = spec->filter;
    event->tracepoint_text = spec->tracepoint_text;
    /* The software events share a type, but each clock is a PMU of its own. */
    if (leader)
        leader->leads_other_pmus |=
            event->attr.type != leader->attr.type || event->attr.type == PERF_TYPE_SOFTWARE;
    if (!opening->addition)
        note_side_effects(capture, spec);
    return event;
}

/* For the events of the list from `first` on. */
static bool add_counter_clocks(const struct opening *opening, size_t first, struct error *error)
{
    struct event_list *list = opening->capture->list;
    for (size_t i = first, end = list->events->len; i < end; i++) {
        const struct event *counter = event_list_at(list, i);
        if (!counter_needs_clock(counter))
            continue;
        struct event_spec spec = counter_clock_spec(counter);
        const struct event *clock =
            add_event(opening, &spec, counter->number, counter->follows_threads, error);
        if (!clock)
            return false;
        counter_clock_mark(list, clock);
    }
    return true;
}

static bool add_side_band_events(const struct opening *opening, struct error *error)
{
    const struct capture *capture = opening->capture;
    struct event_spec side_band = {.name = "the event for tasks and mappings",
                                   .attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)};
    side_band.attr.exclude_kernel = 1;
    track_tasks(&side_band.attr);
    if (!add_event(opening, &side_band, NO_EVENT, !capture->target.cpu_wide, error))
        return false;
    if (!capture->cgroups || !cgroup_watch_moves(capture->cgroups))
        return true;
    struct event_spec moves = *cgroup_watch_moves(capture->cgroups);
    return add_event(opening, &moves, CGROUP_MOVE_EVENT, false, error) != NULL;
}

static enum dispatch dispatch_for(const struct capture *capture, const struct event_spec *spec)
{
    if (!capture->request.stacks.walkers || spec->is_brief)
        return DISPATCH_NONE;
    bool is_tracepoint = spec->attr.type == PERF_TYPE_TRACEPOINT;
    if (spec->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
        return is_tracepoint ? DISPATCH_TRACEPOINT : DISPATCH_STACKS;
    return is_tracepoint || spec->is_switches ? DISPATCH_NONE : DISPATCH_FLAT;
}

/* It is replaced with the events that it serves, which is quicker than giving it other rings. */
static bool add_walk_event(const struct opening *opening, struct error *error)
{
    struct event_spec spec = plan_output("the event for runtimes' frames");
    struct event *event = add_event(opening, &spec, WALK_EVENT, false, error);
    if (event)
        event->changes_with_stacks = true;
    return event != NULL;
}

/* Strings go ahead of their samples as walks do, so it has the same number as the walks' event. */
static bool add_strings_event(const struct opening *opening, struct error *error)
{
    if (opening->addition || !opening->capture->strings)
        return true;
    struct event_spec spec = plan_output("the event for paths");
    struct event *event = add_event(opening, &spec, WALK_EVENT, false, error);
    if (event)
        event->strings = opening->capture->strings;
    return event != NULL;
}

/* They too are replaced with the events that have stacks. */
static bool add_timer_outputs(const struct opening *opening, struct error *error)
{
    const struct addition *addition = opening->addition;
    struct timer *timer = addition ? addition->timer : opening->capture->timer;
    for (enum timer_output output = 0; timer && output < TIMER_OUTPUTS; output++) {
        struct event_spec spec = plan_output("the event for sums");
        if (output == OUTPUT_WITH_STACK &&
            !plan_timer_stacks(opening->capture, addition, &spec.attr))
            continue;
        struct event *event = add_event(opening, &spec, TIMING_EVENT, false, error);
        if (!event)
            return false;
        event->changes_with_stacks = true;
        event->timer = timer;
        if (output == OUTPUT_WITH_STACK && opening->capture->request.stacks.walkers)
            event->dispatch = DISPATCH_TIMING;
        event->topic = opening->first_number;
    }
    return true;
}

/*
 * A side-band event of its own keeps lost samples apart from other losses. On threads it would
 * double the descriptors, which is worth it only where counts are exact.
 */
static bool can_track_tasks_too(const struct opening *opening, const struct event_spec *spec)
{
    return !opening->capture->target.cpu_wide && opening->listed == opening->all &&
           spec->attr.freq && !spec->holds && !spec->cpus && !specs_have_exact(opening->specs);
}

static bool is_wanted(const struct opening *opening, const struct event_spec *spec,
                      struct group_traits group)
{
    if (spec->watch > opening->capture->watch)
        return opening->wanted == SPECS_UNWATCHED;
    return opening->wanted == SPECS_REPLACING ? group.changes_with_stacks
                                              : opening->wanted == SPECS_ALL;
}

static bool add_events(const struct opening *opening, struct error *error)
{
    struct capture *capture = opening->capture;
    g_autoptr(GArray) specs = plan_events(capture, opening->addition);
    struct event_spec *first = &g_array_index(specs, struct event_spec, 0);
    bool needs_side_band = opening->specs == &capture->specs;
    if (needs_side_band && can_track_tasks_too(opening, first)) {
        track_tasks(&first->attr);
        needs_side_band = false;
    }
    size_t first_on_list = capture->list->events->len;
    size_t next_number = opening->first_number;
    for (size_t i = 0; i < specs->len; i++) {
        struct event_spec *spec = first + i;
        if (!spec->joins_previous && !spec->is_switches)
            next_number++;
        uint16_t number = spec->is_switches ? SWITCH_EVENT : (uint16_t)(next_number - 1);
        struct group_traits group = traits_of_group(opening, specs, i - (size_t)spec->leader);
        if (!is_wanted(opening, spec, group))
            continue;
        struct event *event = add_event(opening, spec, number, group.follows_threads, error);
        if (!event)
            return false;
        event->changes_with_stacks = group.changes_with_stacks;
        event->dispatch = dispatch_for(capture, spec);
    }
    if (opening->wanted == SPECS_UNWATCHED)
        return true;
    if (opening->specs == &capture->specs && capture->request.stacks.walkers &&
        !add_walk_event(opening, error))
        return false;
    if (!add_timer_outputs(opening, error))
        return false;
    if (opening->wanted == SPECS_REPLACING)
        return true;
    return add_counter_clocks(opening, first_on_list, error) && add_strings_event(opening, error) &&
           (!needs_side_band || add_side_band_events(opening, error));
}

static bool has_too_many_threads(const struct capture *capture, const struct event_specs *specs)
{
    const struct target *target = &capture->target;
    if (!target->cpu_wide || !target->family || target->kind == TARGET_THREADS)
        return false;
    if (!specs_have_exact(specs) && !specs_hold(specs, HOLDS_PAGES) &&
        !capture_has_single_switches(capture))
        return false;
    g_autoptr(ThreadMap) threads = thread_map_new(NULL, 0);
    target_add_threads(target, threads);
    size_t needed = thread_map_count(threads) * (size_t)target->online->count * specs->list->len;
    return needed > MIN(MOST_THREAD_EVENTS, descriptors_raise_limit() / 4);
}

/* The threads of -t; with `pid`, only those of that process. */
static struct thread_map *listed_threads(const struct target *target, int32_t pid)
{
    if (!pid)
        return thread_map_new((const void *)target->ids->data, target->ids->len);
    struct thread_map *listed = thread_map_new(NULL, 0);
    g_autoptr(GArray) tids = proc_threads(pid);
    for (size_t i = 0; i < tids->len; i++)
        for (size_t j = 0; j < target->ids->len; j++)
            if (ids_at(tids, i) == ids_at(target->ids, j))
                thread_map_add(listed, ids_at(tids, i));
    return listed;
}

bool open_specs(struct capture *capture, const struct addition *addition, enum wanted_specs wanted,
                struct error *error)
{
    struct target *target = &capture->target;
    g_autoptr(ThreadMap) any = thread_map_new_dummy();
    g_autoptr(ThreadMap) all = thread_map_new(NULL, 0);
    g_autoptr(ThreadMap) listed = target->kind == TARGET_THREADS
                                      ? listed_threads(target, addition ? addition->pid : 0)
                                      : thread_map_ref(all);
    struct opening opening = {
        .capture = capture,
        .addition = addition,
        .specs = addition ? &addition->specs : &capture->specs,
        .first_number = addition ? (uint16_t)addition->numbers.first : 0,
        .only_pid = addition ? addition->pid : 0,
        .wanted = wanted,
        .any = any,
        .all = all,
        .listed = listed,
    };
    opening.has_too_many_threads =
        !opening.only_pid && has_too_many_threads(capture, opening.specs);
    if (!add_events(&opening, error))
        return false;
    if (!opening.only_pid)
        return attach_events(capture, target, all, error);
    struct target process = target_of_process(target, opening.only_pid);
    bool attached = attach_events(capture, &process, all, error);
    target_destroy(&process);
    return attached;
}
