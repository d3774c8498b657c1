#include "engine/capture/capture.h"

#include <unistd.h>

#include "engine/capture/attach.h"
#include "engine/capture/batch.h"
#include "engine/capture/plan.h"
#include "engine/capture/proc.h"
#include "engine/capture/refusal.h"
#include "engine/events/spec.h"

enum { MOST_THREAD_EVENTS = 16 * 1024 /* descriptors, where following CPUs is possible instead */ };

static void follow_target(const struct capture *capture, struct perf_event_attr *attr)
{
    const struct target *target = &capture->target;
    attr->read_format =
        PERF_FORMAT_LOST | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (target->cpu_wide)
        return;
    attr->inherit = target->kind != TARGET_THREADS;
    attr->inherit_thread = attr->inherit && !target->with_children;
    attr->enable_on_exec = target->kind == TARGET_COMMAND && !capture->has_run;
}

static void track_tasks(struct perf_event_attr *attr)
{
    /* mmap2 alone yields nothing unless some event on the system sets mmap. */
    attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task =
        attr->ksymbol = 1;
}

static void note_side_effects(struct capture *capture, const struct wish *wish)
{
    const struct perf_event_attr *attr = &wish->attr;
    if (wish->is_probe && capture->target.kind != TARGET_SYSTEM)
        batch_note(capture->notes, "probe",
                   "keep the run short if the function is called very often",
                   "a probe also slows other processes that call its function; only the target's "
                   "calls are counted");
    /* A switch happens in the kernel, so without it the event opens and then samples nothing. */
    if (wish->is_off_cpu && attr->exclude_kernel) {
        g_autofree char *remedy = paranoid_remedy(1);
        batch_note(capture->notes, "no off-CPU stacks", remedy,
                   "time off the CPU is known for each thread, but not the stacks that it is spent "
                   "in: kernel.perf_event_paranoid is %d",
                   paranoid_level());
    }
}

/* Returns the event, or NULL. */
static struct event *add_event(struct capture *capture, struct wish *wish, uint16_t number,
                               struct thread_map *threads, struct error *error)
{
    const struct target *target = &capture->target;
    /* An inherited event must cover every CPU, or the tasks that it tracks would go unheard. */
    struct cpu_map *wanted =
        number != NO_EVENT && target->cpu_wide && !wish->is_off_cpu ? target->cpus : target->online;
    g_autoptr(CpuMap) cpus = cpu_map_intersect(wanted, wish->cpus ?: wanted);
    follow_target(capture, &wish->attr);
    if (wish->is_probe && !target->cpu_wide) {
        error_set(error, "cannot open %s: probes need privileges", wish->name);
        error_remedy(error, "run viewer as root");
        return NULL;
    }
    if (cpus->count && !negotiate(wish, target->cpu_wide ? ANY_THREAD : getpid(), cpus->cpus[0],
                                  capture->notes, error))
        return NULL;
    wish->attr.exclude_idle |= target->kind != TARGET_SYSTEM && attr_is_clock(&wish->attr);
    struct event *event =
        event_list_add(capture->list, wish->name, &wish->attr, number, cpus, threads);
    event->filter = wish->filter;
    event->leader =
        wish->leader
            ? event_list_at(capture->list, capture->list->events->len - 1 - (size_t)wish->leader)
            : NULL;
    capture->counts_lost &= (wish->attr.read_format & PERF_FORMAT_LOST) != 0;
    note_side_effects(capture, wish);
    return event;
}

static bool add_events(struct capture *capture, struct thread_map *threads, struct error *error)
{
    g_autoptr(GArray) wishes = plan_events(capture);
    struct wish *first = &g_array_index(wishes, struct wish, 0);
    /* A tracker of its own keeps lost samples apart from other losses. On threads it would double
     * the descriptors, which is worth it only where counts are exact. */
    bool first_tracks = !capture->target.cpu_wide && first->attr.freq && !first->cpus &&
                        !plan_has_exact_events(capture);
    if (first_tracks)
        track_tasks(&first->attr);
    struct kinds *kinds = capture->has_run ? NULL : &capture->kinds;
    size_t next_number = 0;
    for (struct wish *wish = first; wish < first + wishes->len; wish++) {
        next_number += !wish->joins_previous;
        if (kinds && wish->is_off_cpu)
            kinds_pair(kinds);
        size_t number = wish->is_off_cpu ? capture->kinds.events->len - !kinds : next_number - 1;
        if (!add_event(capture, wish, (uint16_t)number, threads, error))
            return false;
        if (kinds && !wish->joins_previous)
            kinds_add(kinds, wish->name, &wish->attr, wish->format)->is_off_cpu = wish->is_off_cpu;
    }
    if (kinds && !capture->request.off_cpu)
        kinds_pair(kinds);
    struct wish tracker = {"the task tracker",
                           .attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)};
    tracker.attr.exclude_kernel = 1;
    track_tasks(&tracker.attr);
    return first_tracks || add_event(capture, &tracker, NO_EVENT, threads, error);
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

/*
 * Following CPUs needs few descriptors and misses no brief thread. But other processes' samples
 * then pass through the rings, which is cheap only while samples are small and few.
 */
static bool should_follow_cpus(const struct capture *capture)
{
    const struct target *target = &capture->target;
    if (!target->may_watch_cpus || target->kind < TARGET_PROCESSES ||
        (capture->request.stacks.mode == STACKS_NONE && !plan_has_exact_events(capture)))
        return target->may_watch_cpus;
    /* To inherit a probe the kernel reads its path from the memory of whoever forks, and fails the
     * fork. */
    for (size_t i = 0; i < capture->wishes.list->len; i++)
        if (wishes_at(&capture->wishes, i)->is_probe)
            return true;
    g_autoptr(ThreadMap) threads = thread_map_new(NULL, 0);
    target_add_threads(target, threads);
    return thread_map_count(threads) * (size_t)target->online->count * capture->wishes.list->len >
           MIN(MOST_THREAD_EVENTS, attach_raise_file_limit() / 4);
}

bool capture_restart(struct capture *capture, struct error *error)
{
    event_list_free(capture->list);
    capture->list = event_list_new(capture->target.online);
    capture->list->decoder.wall_zero = clock_read(CLOCK_REALTIME) - clock_now();
    capture->target.cpu_wide = should_follow_cpus(capture);
    capture->counts_lost = true;
    capture->may_repeat = false;
    g_autoptr(ThreadMap) threads =
        capture->target.cpu_wide ? thread_map_new_dummy() : thread_map_new(NULL, 0);
    bool started = map_rings(capture, error) && add_events(capture, threads, error) &&
                   attach(capture, threads, error);
    capture->has_run = true;
    return started;
}

static bool parse_events(struct capture *capture, struct error *error)
{
    const struct event_request *events = &capture->request.events;
    const struct target *target = &capture->target;
    bool is_running = target->kind != TARGET_SYSTEM && target->kind != TARGET_COMMAND;
    wishes_init(&capture->wishes, is_running && events->count ? target_processes(target) : NULL,
                target->kind == TARGET_COMMAND ? capture->request.target.command_name : NULL);
    for (size_t i = 0; i < events->count; i++)
        if (!spec_parse(&capture->wishes, events->lists[i], events->filters[i], error))
            return false;
    if (events->count)
        return true;
    spec_parse(&capture->wishes, "cycles", NULL, error);
    for (size_t i = 0; i < capture->wishes.list->len; i++) {
        wishes_at(&capture->wishes, i)->is_default = true;
        wishes_at(&capture->wishes, i)->attr.precise_ip = 3;
    }
    return true;
}

bool capture_open(struct capture *capture, const struct capture_request *request,
                  struct error *error)
{
    *capture = (struct capture){*request, .notes = g_byte_array_new()};
    kinds_init(&capture->kinds);
    return target_resolve(&capture->target, &request->target, capture->notes, error) &&
           parse_events(capture, error) && capture_restart(capture, error) &&
           (!request->weight || kinds_weigh_by(&capture->kinds, request->weight, error));
}

void capture_close(struct capture *capture)
{
    event_list_free(capture->list);
    target_destroy(&capture->target);
    wishes_destroy(&capture->wishes);
    kinds_destroy(&capture->kinds);
    g_byte_array_unref(capture->notes);
}
