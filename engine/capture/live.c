#include "engine/capture/live.h"

#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/capture/plan.h"
#include "engine/capture/retune.h"
#include "engine/capture/strays.h"
#include "engine/host/hotplug.h"
#include "engine/host/proc.h"
#include "engine/host/topology.h"
#include "symbols/machine.h"

#define FIRST_SCAN_PATIENCE (2 * SECOND)

static void want_stacks(struct source *source, bool wanted)
{
    struct live *live = (struct live *)source;
    atomic_store(&live->wanted_stacks, wanted ? (int)live->usual_stacks : STACKS_NONE);
    bell_ring(live->change_bell);
}

static enum ending read_until_end(struct live *live, const struct cadence *cadence, int stop_bell)
{
    enum { STOP, CHANGE, HOTPLUG, SCOPE, RINGS };
    struct pollfd fds[RINGS + MAX_CPUS];
    fds[STOP].fd = stop_bell;
    fds[CHANGE].fd = live->change_bell;
    fds[HOTPLUG].fd = live->hotplug;
    fds[SCOPE].fd = scope_bell(live->scope);
    for (uint64_t target_checked = 0;;) {
        size_t rings = (size_t)live->capture.list->cpus->count;
        for (size_t i = 0; i < rings; i++)
            fds[RINGS + i].fd = live->capture.list->ring_fds[i];
        if (live->reached < live->urgent_until)
            queue_flush(live->queue);
        uint64_t wake = MIN(cadence_next(cadence, live->reached), live->end);
        if (wake > live->reached + PASS_INTERVAL * 3 / 2)
            wake = live->reached + PASS_INTERVAL;
        sleep_on_any(fds, RINGS + rings, MIN(wake, strays_next_pass(live)));
        uint64_t now = clock_now();
        if (fds[STOP].revents || now >= live->end)
            return ENDING_STOPPED;
        if (now - target_checked >= PASS_INTERVAL / 2) {
            target_checked = now;
            if (target_has_exited(&live->capture.target))
                return ENDING_TARGET_EXITED;
        }
        reader_advance(live, cadence, now);
        if (!retune(live, cadence, fds[CHANGE].revents, fds[HOTPLUG].revents))
            return ENDING_TARGET_EXITED;
    }
}

static void run(struct source *source, struct queue *queue, const struct cadence *cadence,
                int stop_bell)
{
    struct live *live = (struct live *)source;
    live->queue = queue;
    reader_send_batch(live, live->capture.notes);
    reader_send_scanned(live, clock_now() + FIRST_SCAN_PATIENCE);
    enum ending ending = read_until_end(live, cadence, stop_bell);
    if (live->capture.list)
        event_list_disable(live->capture.list);
    uint64_t disabled = clock_now();
    live->end = MIN(live->end, disabled);
    reader_finish(live, cadence, disabled > live->end);
    strays_own_up(live);
    reader_send_count(live, RECORD_END, live->end, ending, NO_EVENT);
    queue_flush(queue);
    if (live->capture.list)
        event_list_close(live->capture.list);
}

static void destroy(struct source *source)
{
    struct live *live = (struct live *)source;
    scanner_free(live->scanner);
    scope_free(live->scope);
    gauges_free(live->gauges);
    losses_destroy(&live->losses);
    open_calls_clear(&live->probed_calls);
    copies_free(live->copies[0]);
    capture_close(&live->capture);
    thread_map_unref(source->threads);
    close(live->change_bell);
    if (live->hotplug >= 0)
        close(live->hotplug);
    cpu_map_unref(live->first_cpus);
    g_clear_pointer(&live->topology, g_array_unref);
    kinds_destroy(&live->clock_kinds);
    g_free(live);
}

static struct setup setup_of(const struct live *live)
{
    const struct capture *capture = &live->capture;
    size_t ring_size = capture->list->ring_size;
    uint64_t most = (uint64_t)proc_setting("kernel/perf_event_max_sample_rate", INT32_MAX);
    return (struct setup){
        .is_root = geteuid() == 0,
        .has_largest_rings = ring_size >= MAX_RING_SIZE || ring_size < plan_ring_size(capture),
        .has_highest_rate = capture->request.frequency >= most,
        .has_whole_stacks = live->usual_stacks == STACKS_WHOLE,
    };
}

/* The events' own map grows during the run. */
static struct thread_map *copy_threads(const struct thread_map *threads)
{
    if (thread_map_index(threads, ANY_THREAD) >= 0)
        return thread_map_new_dummy();
    struct thread_map *copy = thread_map_new(NULL, 0);
    for (size_t i = 0; i < thread_map_count(threads); i++)
        thread_map_add(copy, thread_map_tid(threads, i));
    return copy;
}

struct source *live_open(const struct capture_request *request, struct error *error)
{
    struct live *live = g_new0(struct live, 1);
    struct capture *capture = &live->capture;
    live->change_bell = bell_new();
    live->hotplug = hotplug_listen();
    live->own_pid = getpid();
    kinds_init(&live->clock_kinds);
    losses_init(&live->losses);
    live->usual_stacks = request->stacks.mode ?: STACKS_WHOLE;
    if (!capture_open(capture, request, error)) {
        destroy(&live->source);
        return NULL;
    }
    live->reached = live->last_gauges = clock_now();
    live->end = live->reached + (request->duration ? request->duration : FOREVER);
    live->scope = scope_new(&capture->target, capture->cgroups,
                            event_list_threads(capture->list) != NULL, capture->notes);
    live->copies[0] = capture->list->may_repeat ? copies_new() : NULL;
    live->gauges = gauges_new(capture->target.cpus);
    live->scanner = scanner_new(&capture->target, request->switches);
    /* After the events are on, so that nothing falls between the scan and the records. */
    scanner_start(live->scanner, scope_family(live->scope), false);
    live->first_cpus = cpu_map_ref(capture->target.cpus);
    live->topology = topology_read(capture->target.online);

    live->source = (struct source){
        .host = g_get_host_name(),
        .target = capture->target.description,
        .is_whole_machine = capture->target.kind == TARGET_SYSTEM,
        .wall_start = capture->list->decoder.wall_zero + live->reached,
        .threads = copy_threads(event_list_at(capture->list, 0)->threads),
        .cpus = live->first_cpus,
        .topology = live->topology,
        .setup = setup_of(live),
        .is_live = true,
        .on_clock = &live->on_clock,
        .kallsyms = "/proc/kallsyms",
        .follows_threads = !capture->target.cpu_wide,
        .start = live->reached,
        .machine = OWN_MACHINE,
        .max_stack = request->max_stack,
        .queue_size = CLAMP(capture->list->ring_size / 4, 512 << 10, 1 << 20),
        .want_stacks = want_stacks,
        .run = run,
        .destroy = destroy,
    };
    source_set_kinds(&live->source, &capture->kinds);
    return &live->source;
}
