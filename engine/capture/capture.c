#include "engine/capture/capture.h"

#include <unistd.h>

#include "engine/capture/attach.h"
#include "engine/capture/batch.h"
#include "engine/capture/negotiate.h"
#include "engine/capture/proc.h"

enum {
    DEFAULT_FREQUENCY = 997,        /* a prime, so as not to beat with timers */
    DEFAULT_TOTAL_RATE = 64 * 1000, /* samples a second over all CPUs */
    LOWEST_FREQUENCY = 97,
    DEFAULT_RING_SIZE = 512 * 1024, /* what any user may lock for each CPU */
};

static uint64_t choose_frequency(const struct capture *capture, uint64_t requested)
{
    uint64_t most = (uint64_t)proc_setting("kernel/perf_event_max_sample_rate", DEFAULT_FREQUENCY);
    if (requested)
        return requested == FREQUENCY_MAX ? most : requested;
    uint64_t share = (DEFAULT_TOTAL_RATE / (uint64_t)capture->target.cpus->count) | 1;
    return MIN(most, CLAMP(share, LOWEST_FREQUENCY, DEFAULT_FREQUENCY));
}

static void set_rate(const struct capture *capture, const struct capture_request *request,
                     struct perf_event_attr *attr)
{
    /* With a fixed period, asking for PERF_SAMPLE_PERIOD makes software events ignore it. */
    if (request->period) {
        attr->sample_period = request->period;
    } else {
        attr->freq = 1;
        attr->sample_freq = choose_frequency(capture, request->frequency);
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    }
}

static void follow_target(const struct target *target, struct perf_event_attr *attr)
{
    attr->read_format = PERF_FORMAT_LOST;
    attr->exclude_idle = target->kind != TARGET_SYSTEM && attr_is_clock(attr);
    if (target->cpu_wide)
        return;
    attr->inherit = target->kind != TARGET_THREADS;
    attr->inherit_thread = attr->inherit && !target->with_children;
    attr->enable_on_exec = target->kind == TARGET_COMMAND;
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
    };
    g_array_append_val(capture->kinds, kind);
}

/* Takes over the wish's name. */
static bool add_event(struct capture *capture, struct wish *wish, bool sampled,
                      struct thread_map *threads, struct error *error)
{
    const struct target *target = &capture->target;
    /* An inherited event must cover every CPU, or the tasks that it tracks would go unheard. */
    struct cpu_map *cpus = sampled && target->cpu_wide ? target->cpus : target->online;
    follow_target(target, &wish->attr);
    bool opens = negotiate(wish, target->cpu_wide ? ANY_THREAD : getpid(), cpus->cpus[0],
                           capture->notes, error);
    if (opens) {
        uint16_t number = sampled ? (uint16_t)capture->kinds->len : NO_EVENT;
        event_list_add(capture->list, wish->name, &wish->attr, number, cpus, threads);
        capture->counts_lost &= (wish->attr.read_format & PERF_FORMAT_LOST) != 0;
        if (sampled)
            add_kind(capture, wish);
    }
    g_free(wish->name);
    return opens;
}

static bool add_events(struct capture *capture, const struct capture_request *request,
                       struct thread_map *threads, struct error *error)
{
    struct wish wish = {g_strdup("cycles"),
                        event_attr_new(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES),
                        .is_default = true};
    set_rate(capture, request, &wish.attr);
    /* On threads, a second event would double the descriptors. */
    if (!capture->target.cpu_wide)
        track_tasks(&wish.attr);
    if (!add_event(capture, &wish, true, threads, error))
        return false;
    if (!capture->target.cpu_wide)
        return true;
    struct wish tracker = {.name = g_strdup("the task tracker"),
                           event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)};
    tracker.attr.exclude_kernel = 1;
    track_tasks(&tracker.attr);
    return add_event(capture, &tracker, false, threads, error);
}

static bool map_rings(struct capture *capture, size_t requested, struct error *error)
{
    size_t size = requested ? requested : DEFAULT_RING_SIZE;
    if (!event_list_map(capture->list, size, error))
        return false;
    if (capture->list->ring_size < size)
        batch_note(capture->notes, "small rings",
                   "end this user's other profilers, or raise ulimit -l",
                   "each CPU's ring is %zu KB, not %zu KB: no more memory may be locked",
                   capture->list->ring_size / 1024, size / 1024);
    return true;
}

static void clear_kind(void *kind)
{
    g_free(((struct event_kind *)kind)->name);
}

bool capture_open(struct capture *capture, const struct capture_request *request,
                  struct error *error)
{
    *capture = (struct capture){.kinds = g_array_new(FALSE, FALSE, sizeof(struct event_kind)),
                                .notes = g_byte_array_new(),
                                .counts_lost = true};
    g_array_set_clear_func(capture->kinds, clear_kind);
    if (!target_resolve(&capture->target, &request->target, capture->notes, error))
        return false;
    capture->list = event_list_new(capture->target.online);
    capture->list->decoder.wall_zero = clock_read(CLOCK_REALTIME) - clock_now();
    g_autoptr(ThreadMap) threads =
        capture->target.cpu_wide ? thread_map_new_dummy() : thread_map_new(NULL, 0);
    return add_events(capture, request, threads, error) &&
           map_rings(capture, request->ring_size, error) && attach(capture, threads, error);
}

void capture_close(struct capture *capture)
{
    event_list_free(capture->list);
    target_destroy(&capture->target);
    g_array_unref(capture->kinds);
    g_byte_array_unref(capture->notes);
}
