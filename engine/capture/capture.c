#include "engine/capture/capture.h"

#include <unistd.h>

#include "engine/capture/attach.h"
#include "engine/capture/batch.h"
#include "engine/capture/plan.h"
#include "engine/capture/refusal.h"

enum { MOST_THREAD_EVENTS = 16 * 1024 /* descriptors, where following CPUs is possible instead */ };

static void follow_target(const struct capture *capture, struct perf_event_attr *attr)
{
    const struct target *target = &capture->target;
    attr->read_format = PERF_FORMAT_LOST;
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

static void add_kind(struct capture *capture, const struct wish *wish)
{
    const struct perf_event_attr *attr = &wish->attr;
    bool is_cycles = attr->type == PERF_TYPE_HARDWARE &&
                     (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
    struct event_kind kind = {
        .name = g_strdup(wish->name),
        .frequency = attr->freq ? attr->sample_freq : 0,
        .period = attr->freq ? 0 : attr->sample_period,
        .is_clock = attr_is_clock(attr),
        .tracks_time = attr_is_clock(attr) || (is_cycles && attr->freq),
        .is_off_cpu = wish->is_off_cpu,
    };
    g_array_append_val(capture->kinds, kind);
    /* A switch happens in the kernel, so without it the event opens and then samples nothing. */
    if (wish->is_off_cpu && attr->exclude_kernel) {
        g_autofree char *remedy = paranoid_remedy(1);
        batch_note(capture->notes, "no off-CPU stacks", remedy,
                   "time off the CPU is known for each thread, but not the stacks that it is spent "
                   "in: kernel.perf_event_paranoid is %d",
                   paranoid_level());
    }
}

static bool add_event(struct capture *capture, struct wish *wish, uint16_t number,
                      struct thread_map *threads, struct error *error)
{
    const struct target *target = &capture->target;
    /* An inherited event must cover every CPU, or the tasks that it tracks would go unheard. */
    struct cpu_map *cpus =
        number != NO_EVENT && target->cpu_wide && !wish->is_off_cpu ? target->cpus : target->online;
    follow_target(capture, &wish->attr);
    if (!negotiate(wish, target->cpu_wide ? ANY_THREAD : getpid(), cpus->cpus[0], capture->notes,
                   error))
        return false;
    wish->attr.exclude_idle |= target->kind != TARGET_SYSTEM && attr_is_clock(&wish->attr);
    event_list_add(capture->list, wish->name, &wish->attr, number, cpus, threads);
    capture->counts_lost &= (wish->attr.read_format & PERF_FORMAT_LOST) != 0;
    if (number == capture->kinds->len)
        add_kind(capture, wish);
    return true;
}

static bool add_events(struct capture *capture, struct thread_map *threads, struct error *error)
{
    g_autoptr(GArray) wishes = plan_events(capture);
    struct wish *first = &g_array_index(wishes, struct wish, 0);
    /* A tracker of its own keeps lost samples apart from other losses. On threads it would double
     * the descriptors, which is worth it only where counts are exact. */
    bool first_tracks = !capture->target.cpu_wide && first->attr.freq;
    if (first_tracks)
        track_tasks(&first->attr);
    for (uint16_t number = 0; number < wishes->len; number++)
        if (!add_event(capture, first + number, number, threads, error))
            return false;
    g_autofree char *name = g_strdup("the task tracker");
    struct wish tracker = {name, .attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)};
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
 * then pass through the rings, which is cheap only while samples are small.
 */
static bool should_follow_cpus(const struct capture *capture)
{
    const struct target *target = &capture->target;
    if (!target->may_watch_cpus || target->kind < TARGET_PROCESSES ||
        capture->request.stacks.mode == STACKS_NONE)
        return target->may_watch_cpus;
    g_autoptr(ThreadMap) threads = thread_map_new(NULL, 0);
    target_add_threads(target, threads);
    return thread_map_count(threads) * (size_t)target->online->count >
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

static void clear_kind(void *kind)
{
    g_free(((struct event_kind *)kind)->name);
}

bool capture_open(struct capture *capture, const struct capture_request *request,
                  struct error *error)
{
    *capture =
        (struct capture){*request, .kinds = g_array_new(FALSE, FALSE, sizeof(struct event_kind)),
                         .notes = g_byte_array_new()};
    g_array_set_clear_func(capture->kinds, clear_kind);
    return target_resolve(&capture->target, &request->target, capture->notes, error) &&
           capture_restart(capture, error);
}

void capture_close(struct capture *capture)
{
    event_list_free(capture->list);
    target_destroy(&capture->target);
    g_array_unref(capture->kinds);
    g_byte_array_unref(capture->notes);
}
