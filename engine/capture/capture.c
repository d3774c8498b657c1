#include "engine/capture/capture.h"

#include <assert.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/descriptors.h"
#include "engine/capture/attach.h"
#include "engine/capture/counter_clock.h"
#include "engine/capture/plan.h"
#include "engine/events/syntax.h"
#include "engine/host/proc.h"
#include "engine/host/refusal.h"
#include "engine/model/batch.h"

enum { MOST_THREAD_EVENTS = 16 * 1024 /* descriptors, where following CPUs is possible instead */ };

/* The threads that the events of a new list are opened on. */
struct followed {
    struct thread_map *any;    /* for events that follow CPUs */
    struct thread_map *all;    /* those of the target's processes; attach() fills it */
    struct thread_map *listed; /* those of -t; otherwise the same as `all` */
    bool are_too_many;         /* for events that could follow CPUs instead */
};

/*
 * On a CPU an event misses no brief thread and outlives a setuid exec, and other processes add no
 * more samples than its rate allows. An event that samples every occurrence has no such limit, so
 * it follows the target's threads. So does a user probe: the kernel plants it in the processes
 * whose threads it follows, or else in every process.
 */
static bool spec_follows_threads(const struct capture *capture, const struct followed *followed,
                                 const struct event_spec *spec)
{
    const struct target *target = &capture->target;
    if (!target->cpu_wide)
        return true;
    if (spec->is_probe)
        return target->kind != TARGET_SYSTEM;
    return target->family && (spec_is_exact(spec) || spec->is_switches) &&
           attr_samples_each(&spec->attr) && !capture->avoids_threads && !followed->are_too_many;
}

/* The members of a group go together, on CPUs unless there is a probe among them. */
static bool group_follows_threads(const struct capture *capture, const struct followed *followed,
                                  const GArray *specs, size_t leader)
{
    bool all_do = true;
    for (size_t i = leader; i < specs->len; i++) {
        const struct event_spec *spec = &g_array_index(specs, struct event_spec, i);
        if (i - (size_t)spec->leader != leader)
            continue;
        bool does = spec_follows_threads(capture, followed, spec);
        if (does && spec->is_probe)
            return true;
        all_do &= does;
    }
    return all_do;
}

static void follow_threads(const struct capture *capture, struct perf_event_attr *attr, bool tracks)
{
    const struct target *target = &capture->target;
    attr->inherit = target->kind != TARGET_THREADS || tracks;
    attr->inherit_thread = attr->inherit && !target->with_children;
    attr->enable_on_exec = target->kind == TARGET_COMMAND && !capture->has_run;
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

static bool add_event(struct capture *capture, struct event_spec *spec, uint16_t number,
                      const struct followed *followed, bool on_threads, struct error *error)
{
    const struct target *target = &capture->target;
    bool tracks = is_side_band_event(number);
    /* An inherited event must cover every CPU, or the tasks that it tracks would go unheard. */
    struct cpu_map *wanted =
        on_threads || tracks || spec->is_switches ? target->online : target->cpus;
    g_autoptr(CpuMap) cpus = cpu_map_intersect(wanted, spec->cpus ?: wanted);
    spec->attr.read_format |=
        PERF_FORMAT_LOST | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (on_threads)
        follow_threads(capture, &spec->attr, tracks);
    if (capture->cgroups && number != CGROUP_MOVE_EVENT)
        cgroup_watch_prepare(capture->cgroups, &spec->attr);
    if (spec->is_probe && !target->cpu_wide) {
        error_set(error, "cannot open %s: probes need privileges", spec->name);
        return error_remedy(error, "run viewer as root");
    }
    if (cpus->count &&
        !negotiate(spec, on_threads ? getpid() : ANY_THREAD, cpus->cpus[0], capture->notes, error))
        return false;
    spec->attr.exclude_idle |= target->kind != TARGET_SYSTEM && attr_is_clock(&spec->attr);
    struct thread_map *threads = !on_threads ? followed->any
                                 : tracks    ? followed->all
                                             : followed->listed;
    struct event *event =
        event_list_add(capture->list, spec->name, &spec->attr, number, cpus, threads);
    event->follows_threads = on_threads;
    event->filter = spec->filter;
    event->leader =
        spec->leader
            ? event_list_at(capture->list, capture->list->events->len - 1 - (size_t)spec->leader)
            : NULL;
    note_side_effects(capture, spec);
    return true;
}

static bool add_counter_clocks(struct capture *capture, const struct followed *followed,
                               struct error *error)
{
    struct event_list *list = capture->list;
    for (size_t i = 0, count = list->events->len; i < count; i++) {
        const struct event *counter = event_list_at(list, i);
        if (!counter_needs_clock(counter))
            continue;
        struct event_spec clock = counter_clock_spec(counter);
        if (!add_event(capture, &clock, counter->number, followed, counter->follows_threads, error))
            return false;
        counter_clock_mark(list, event_list_at(list, list->events->len - 1));
        if (!capture->has_run)
            kinds_at(&capture->kinds, counter->number)->tracks_time = true;
    }
    return true;
}

static bool add_side_band_events(struct capture *capture, const struct followed *followed,
                                 struct error *error)
{
    struct event_spec side_band = {"the event for tasks and mappings",
                                   .attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)};
    side_band.attr.exclude_kernel = 1;
    track_tasks(&side_band.attr);
    if (!add_event(capture, &side_band, NO_EVENT, followed, !capture->target.cpu_wide, error))
        return false;
    const struct event_spec *moves = capture->cgroups ? cgroup_watch_moves(capture->cgroups) : NULL;
    return !moves || add_event(capture, (struct event_spec[]){*moves}, CGROUP_MOVE_EVENT, followed,
                               false, error);
}

static bool add_events(struct capture *capture, const struct followed *followed,
                       struct error *error)
{
    g_autoptr(GArray) specs = plan_events(capture);
    struct event_spec *first = &g_array_index(specs, struct event_spec, 0);
    /* A side-band event of its own keeps lost samples apart from other losses. On threads it would
     * double the descriptors, which is worth it only where counts are exact. */
    bool first_tracks = !capture->target.cpu_wide && followed->listed == followed->all &&
                        first->attr.freq && !first->cpus && !plan_has_exact_events(capture);
    if (first_tracks)
        track_tasks(&first->attr);
    struct kinds *kinds = capture->has_run ? NULL : &capture->kinds;
    size_t next_number = 0;
    for (size_t i = 0; i < specs->len; i++) {
        struct event_spec *spec = first + i;
        bool is_new_event = !spec->joins_previous && !spec->is_switches;
        next_number += is_new_event;
        size_t number = spec->is_switches ? SWITCH_EVENT : next_number - 1;
        bool on_threads = group_follows_threads(capture, followed, specs, i - (size_t)spec->leader);
        if (!add_event(capture, spec, (uint16_t)number, followed, on_threads, error))
            return false;
        if (kinds && is_new_event)
            kinds_add(kinds, spec->name, &spec->attr, spec->format);
    }
    return add_counter_clocks(capture, followed, error) &&
           (first_tracks || add_side_band_events(capture, followed, error));
}

static bool map_rings(struct capture *capture, struct error *error)
{
    size_t size = plan_ring_size(capture);
    if (!event_list_map(capture->list, size, error))
        return false;
    if (capture->list->ring_size < MIN(size, capture->request.ring_size ?: 512 * 1024))
        batch_note(capture->notes, "small rings",
                   "end this user's other profilers, or raise ulimit -l",
                   "each CPU's ring is %zu KB, not %zu KB: no more memory may be locked",
                   capture->list->ring_size / 1024, size / 1024);
    return true;
}

static bool has_too_many_threads(const struct capture *capture)
{
    const struct target *target = &capture->target;
    if (!target->cpu_wide || !target->family || target->kind == TARGET_THREADS ||
        !(plan_has_exact_events(capture) || capture->request.switches))
        return false;
    g_autoptr(ThreadMap) threads = thread_map_new(NULL, 0);
    target_add_threads(target, threads);
    return thread_map_count(threads) * (size_t)target->online->count * capture->specs.list->len >
           MIN(MOST_THREAD_EVENTS, descriptors_raise_limit() / 4);
}

bool capture_open_events(struct capture *capture, struct error *error)
{
    assert(!capture->list);
    const struct target *target = &capture->target;
    capture->list = event_list_new(target->online);
    capture->list->decoder.wall_zero = clock_read(CLOCK_REALTIME) - clock_now();
    g_autoptr(ThreadMap) any = thread_map_new_dummy(), all = thread_map_new(NULL, 0);
    g_autoptr(ThreadMap) listed =
        target->kind == TARGET_THREADS
            ? thread_map_new((const void *)target->ids->data, target->ids->len)
            : thread_map_ref(all);
    const struct followed followed = {any, all, listed, has_too_many_threads(capture)};
    bool opened = map_rings(capture, error) && add_events(capture, &followed, error) &&
                  attach(capture, all, error);
    capture->has_run = true;
    if (!opened)
        g_clear_pointer(&capture->list, event_list_free);
    return opened;
}

static bool parse_events(struct capture *capture, struct error *error)
{
    const struct event_request *events = &capture->request.events;
    const struct target *target = &capture->target;
    bool is_running = target->kind != TARGET_SYSTEM && target->kind != TARGET_COMMAND;
    specs_init(&capture->specs, is_running && events->count ? target_processes(target) : NULL,
               target->kind == TARGET_COMMAND ? capture->request.target.command_name : NULL);
    for (size_t i = 0; i < events->count; i++)
        if (!syntax_parse(&capture->specs, events->lists[i], events->filters[i], error))
            return false;
    if (events->count)
        return true;
    syntax_parse(&capture->specs, "cycles", NULL, error);
    for (size_t i = 0; i < capture->specs.list->len; i++) {
        specs_at(&capture->specs, i)->is_default = true;
        specs_at(&capture->specs, i)->attr.precise_ip = 3;
    }
    return true;
}

/* Such a program would shed events that followed its threads. */
static bool changes_identity(const char *command)
{
    g_autofree char *path = g_find_program_in_path(command);
    struct stat status;
    return path && stat(path, &status) == 0 &&
           ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
            (status.st_mode & S_ISGID && status.st_gid != getgid()));
}

bool capture_open(struct capture *capture, const struct capture_request *request,
                  struct error *error)
{
    *capture = (struct capture){*request, .notes = g_byte_array_new()};
    struct target *target = &capture->target;
    kinds_init(&capture->kinds);
    capture->kinds.has_switches = request->switches;
    if (!target_resolve(target, &request->target, capture->notes, error))
        return false;
    if (target->kind == TARGET_COMMAND)
        capture->avoids_threads = changes_identity(request->target.command_name);
    else if (request->events.count)
        target_find_children(target); /* probes are placed in their files too */
    if (target->cgroup && target->cpu_wide)
        capture->cgroups = cgroup_watch_new(target->cgroup, target->cpus->cpus[0]);
    if (!parse_events(capture, error) || !capture_open_events(capture, error))
        return false;
    event_list_enable(capture->list);
    /* The records tell of children that are born from here on. */
    if (target->kind != TARGET_COMMAND)
        target_find_children(target);
    return !request->weight || kinds_weigh_by(&capture->kinds, request->weight, error);
}

void capture_close(struct capture *capture)
{
    event_list_free(capture->list);
    cgroup_watch_free(capture->cgroups);
    target_destroy(&capture->target);
    specs_destroy(&capture->specs);
    kinds_destroy(&capture->kinds);
    g_byte_array_unref(capture->notes);
}
