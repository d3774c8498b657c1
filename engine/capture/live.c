#include "engine/capture/live.h"

#include <stdatomic.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/capture/counters.h"
#include "engine/capture/gauges.h"
#include "engine/capture/governor.h"
#include "engine/capture/merge.h"
#include "engine/capture/plan.h"
#include "engine/capture/scan.h"
#include "engine/capture/scope.h"
#include "symbols/machine.h"

/* The kernel wakes the reader only when a ring is a quarter full. Passes in between let the engine
 * open the files of a short-lived process while it is still there. */
#define PASS_INTERVAL (250 * MILLISECOND)
#define FIRST_SCAN_PATIENCE (2 * SECOND)

#define GAUGE_INTERVAL (100 * MILLISECOND) /* /proc/stat counts in hundredths of a second */

struct live {
    struct source source;
    struct source on_clock;
    struct kinds clock_kinds;
    struct capture capture;
    struct scope *scope;
    struct scanner *scanner;
    struct gauges *gauges;

    struct governor governor;
    struct cpu_map *first_cpus;
    GArray *homes;
    uint64_t next_cpu_check;
    struct queue *queue;
    uint64_t end;        /* from --duration */
    uint64_t boot_start; /* the start on CLOCK_BOOTTIME */
    uint64_t reached;    /* everything before this has been sent */
    uint64_t last_gauges;
    int32_t own_pid;
    bool heard_samples, noted_multiplexing;
    uint64_t next_counter_check;
    bool may_have_lost; /* since the events' counters were last read */
    int change_bell;
    atomic_int wanted_stacks;     /* enum stack_mode */
    enum stack_mode usual_stacks; /* what turning them on means */
    bool needs_scan;              /* mappings or names may have been lost */
};

static void send_count(struct live *live, enum record_type type, uint64_t time, uint64_t count,
                       uint16_t event)
{
    record_count(source_reserve(live->queue), (struct record){.type = (uint16_t)type, .time = time},
                 count, event);
    queue_commit(live->queue);
}

/* What viewer does in answer to an event must not count as more of them. */
static bool is_own_echo(const struct live *live, const struct record *record)
{
    return record->pid == live->own_pid && record->type == RECORD_SAMPLE &&
           live->source.events[((const struct sample_record *)record)->event].period == 1;
}

/* Decodes straight into the queue. While that is full, the record waits in its ring. */
static void forward(void *context, const struct perf_event_header *raw, int cpu)
{
    struct live *live = context;
    struct decoder *decoder = &live->capture.list->decoder;
    struct record *record = source_reserve(live->queue);
    enum decoded result = raw ? decoder_decode(decoder, raw, cpu, record) : DECODED_CORRUPT;
    live->heard_samples |= raw && raw->type == PERF_RECORD_SAMPLE;
    if (result == DECODED_CORRUPT) {
        live->needs_scan = true;
        send_count(live, RECORD_LOST, 0, 1, ANY_EVENT);
    } else if (raw->type == PERF_RECORD_LOST && live->capture.counts_lost) {
        live->may_have_lost = true; /* the counters hold these too, and say whose they were */
    } else if (result == DECODED_RECORD && !is_own_echo(live, record) &&
               scope_admits(live->scope, record, decoder->last_id)) {
        live->needs_scan |= raw->type == PERF_RECORD_LOST;
        queue_commit(live->queue);
    }
}

static void drain(struct live *live, uint64_t horizon)
{
    struct event_list *list = live->capture.list;
    live->may_have_lost |= merge_rings(list->rings, list->rings ? (size_t)list->cpus->count : 0,
                                       &list->decoder, horizon, forward, live);
    live->reached = MAX(live->reached, horizon);
}

/* A LOST record is written only once there is room again, which at the end of a run is never. */
static void send_losses(struct live *live)
{
    const struct event_list *list = live->capture.list;
    for (size_t i = 0; live->capture.counts_lost && i < list->events->len; i++) {
        struct event *event = event_list_at(list, i);
        uint64_t lost = event_take_lost(event);
        if (lost)
            send_count(live, RECORD_LOST, 0, lost, event->number);
        live->needs_scan |= lost && (event->attr.mmap || event->attr.context_switch);
    }
    live->may_have_lost = false;
}

/* Batched records describe how things stand, so they take effect at once, whatever their time. */
static void send_batch(struct live *live, const GByteArray *batch)
{
    for (size_t at = 0; at < batch->len; at += batch_at(batch, at)->size) {
        const struct record *record = batch_at(batch, at);
        if (record->type == RECORD_FOUND)
            scope_adopt(live->scope, record->pid);
        if ((record->type == RECORD_SWITCH || record->type == RECORD_SLEEPER) &&
            !scope_admits(live->scope, record, 0))
            continue;
        source_send(live->queue, record);
    }
}

static void send_scanned(struct live *live, uint64_t deadline)
{
    for (GByteArray *batch; (batch = scanner_take(live->scanner, deadline));
         g_byte_array_unref(batch))
        send_batch(live, batch);
}

static void rescan_if_needed(struct live *live)
{
    const struct target *target = &live->capture.target;
    if (!live->needs_scan || !scanner_is_rested(live->scanner))
        return;
    GArray *pids = scope_processes(live->scope);
    bool with_children = pids && target->with_children && target->kind != TARGET_THREADS;
    scanner_start(live->scanner, pids, with_children ? live->boot_start : FOREVER);

    live->needs_scan = false;
}

static void close_slice(struct live *live, uint64_t end, bool is_last)
{
    drain(live, end);
    if (live->may_have_lost || is_last)
        send_losses(live);
    if (end >= live->last_gauges + GAUGE_INTERVAL || is_last) {
        gauges_send(live->gauges, live->queue, 0);
        live->last_gauges = end;
    }
}

/* Sends everything from before `horizon`, with a tick at the end of each slice. */
static void advance(struct live *live, const struct cadence *cadence, uint64_t horizon)
{
    send_scanned(live, 0);
    for (uint64_t end;
         (end = cadence_next(cadence, live->reached)) <= horizon && end < live->end;) {
        close_slice(live, end, false);
        send_count(live, RECORD_TICK, end, 0, NO_EVENT);
    }
    drain(live, horizon);
    send_count(live, RECORD_TICK, horizon, 0, NO_EVENT);

    rescan_if_needed(live);
}

/* Opens the events again for a changed request. Returns false if they do not run any more. */
static bool restart(struct live *live, const struct cadence *cadence,
                    const struct capture_request *changed)
{
    struct capture *capture = &live->capture;
    struct capture_request before = capture->request;
    event_list_disable(capture->list);
    advance(live, cadence, MIN(clock_now(), live->end - 1));
    send_losses(live);
    g_clear_pointer(&capture->target.family, g_array_unref);
    capture->target.family = scope_processes(live->scope);
    g_byte_array_set_size(capture->notes, 0);
    capture->request = *changed;
    struct error error;
    bool runs = capture_restart(capture, &error);
    if (!runs) {
        batch_note(capture->notes, "unchanged", error.remedy, "%s", error.message);
        capture->request = before;
        runs = capture_restart(capture, &error);
    }
    send_batch(live, capture->notes);
    scope_free(live->scope);
    live->scope = scope_new(&capture->target, capture->may_repeat);
    live->needs_scan = true; /* for what happened in between */

    return runs;
}

static bool follow_wishes(struct live *live, const struct cadence *cadence)
{
    bell_silence(live->change_bell);
    struct capture_request changed = live->capture.request;
    changed.stacks.mode = (enum stack_mode)atomic_load(&live->wanted_stacks);
    return changed.stacks.mode == live->capture.request.stacks.mode ||
           restart(live, cadence, &changed);
}

/* The engine and the front end may be reading the old description, so the new one is a copy. */
static void describe_on_clock(struct live *live)
{
    const struct event_list *list = live->capture.list;
    for (size_t i = 0; i < live->source.event_count; i++)
        kinds_add(&live->clock_kinds, event_list_at(list, i)->name, &event_list_at(list, i)->attr,
                  NULL)
            ->is_off_cpu = live->source.events[i].is_off_cpu;
    live->on_clock = live->source;
    live->on_clock.events = kinds_at(&live->clock_kinds, 0);
    send_count(live, RECORD_ON_CLOCK, 0, 0, NO_EVENT);
}

/* Checks come further and further apart, since reading counters interrupts their CPUs. */
static bool check_counters(struct live *live, const struct cadence *cadence)
{
    g_autoptr(GByteArray) notes = g_byte_array_new();
    bool runs = true;
    live->next_counter_check = live->reached + MIN(live->reached - cadence->start,
                                                   live->heard_samples ? 60 * SECOND : SECOND);
    if (!live->heard_samples && counters_default_has_run(&live->capture)) {
        struct capture_request changed = live->capture.request;
        changed.on_clock = true;
        batch_note(notes, "silent cycles",
                   "on a virtual machine, the guest's PMU may lack interrupts",
                   "cycles opens here but gives no samples; using cpu-clock");
        if ((runs = restart(live, cadence, &changed)) && live->capture.request.on_clock)
            describe_on_clock(live);
    } else if (!live->noted_multiplexing) {
        live->noted_multiplexing = counters_note_multiplexing(&live->capture, notes);
    }
    send_batch(live, notes);
    return runs;
}

static bool keep_to_budget(struct live *live, const struct cadence *cadence)
{
    struct capture_request changed = live->capture.request;
    unsigned before = MAX(1, changed.slowdown);
    changed.slowdown = governor_review(&live->governor, live->reached,
                                       clock_read(CLOCK_PROCESS_CPUTIME_ID), before);
    if (changed.slowdown == before || !plan_has_default_rate(&live->capture))
        return true;
    bool runs = restart(live, cadence, &changed);
    send_count(live, RECORD_SLOWED, 0, MAX(1, live->capture.request.slowdown), NO_EVENT);
    return runs;
}

/* Events die with their CPU, and do not come back with it. */
static bool follow_hotplug(struct live *live, const struct cadence *cadence)
{
    struct capture_request same = live->capture.request;
    if (live->reached < live->next_cpu_check)
        return true;
    live->next_cpu_check = live->reached + 2 * PASS_INTERVAL;
    if (!target_renew_cpus(&live->capture.target, same.target.cpus, &(struct error){0}))
        return true;
    gauges_free(live->gauges);
    live->gauges = gauges_new(live->capture.target.cpus);
    return restart(live, cadence, &same);
}

static void want_stacks(struct source *source, bool wanted)
{
    struct live *live = (struct live *)source;
    atomic_store(&live->wanted_stacks, wanted ? (int)live->usual_stacks : STACKS_NONE);
    bell_ring(live->change_bell);
}

static enum ending read_until_end(struct live *live, const struct cadence *cadence, int stop_bell)
{
    enum { STOP, CHANGE, RINGS };
    struct pollfd fds[RINGS + MAX_CPUS];
    fds[STOP].fd = stop_bell;
    fds[CHANGE].fd = live->change_bell;
    for (uint64_t target_checked = 0;;) {
        size_t rings = (size_t)live->capture.list->cpus->count;
        for (size_t i = 0; i < rings; i++)
            fds[RINGS + i].fd = live->capture.list->ring_fds[i];
        queue_flush(live->queue);
        uint64_t wake = MIN(cadence_next(cadence, live->reached), live->end);
        if (wake > live->reached + PASS_INTERVAL * 3 / 2)
            wake = live->reached + PASS_INTERVAL;
        sleep_on_any(fds, RINGS + rings, wake);
        uint64_t now = clock_now();
        if (fds[STOP].revents || now >= live->end)
            return ENDING_STOPPED;
        if (now - target_checked >= PASS_INTERVAL / 2) {
            target_checked = now;
            if (target_has_exited(&live->capture.target))
                return ENDING_TARGET_EXITED;
        }
        advance(live, cadence, now);
        if ((fds[CHANGE].revents && !follow_wishes(live, cadence)) ||
            (now >= live->next_counter_check && !check_counters(live, cadence)) ||
            !keep_to_budget(live, cadence) || !follow_hotplug(live, cadence))
            return ENDING_TARGET_EXITED;
    }
}

static void run(struct source *source, struct queue *queue, const struct cadence *cadence,
                int stop_bell)
{
    struct live *live = (struct live *)source;
    live->queue = queue;
    send_batch(live, live->capture.notes);
    send_scanned(live, clock_now() + FIRST_SCAN_PATIENCE);
    enum ending ending = read_until_end(live, cadence, stop_bell);
    live->end = MIN(live->end, clock_now());
    event_list_disable(live->capture.list);
    advance(live, cadence, live->end - 1);
    close_slice(live, live->end, true);
    send_count(live, RECORD_END, live->end, ending, NO_EVENT);
    queue_flush(queue);
    event_list_close(live->capture.list);
}

static void destroy(struct source *source)
{
    struct live *live = (struct live *)source;
    scanner_free(live->scanner);
    scope_free(live->scope);
    gauges_free(live->gauges);
    capture_close(&live->capture);
    thread_map_unref(source->threads);
    close(live->change_bell);

    cpu_map_unref(live->first_cpus);
    g_clear_pointer(&live->homes, g_array_unref);
    kinds_destroy(&live->clock_kinds);
    g_free(live);
}

struct source *live_open(const struct capture_request *request, struct error *error)
{
    struct live *live = g_new0(struct live, 1);
    struct capture *capture = &live->capture;
    live->change_bell = bell_new();
    live->own_pid = getpid();
    kinds_init(&live->clock_kinds);
    live->usual_stacks = request->stacks.mode ?: STACKS_WHOLE;
    if (!capture_open(capture, request, error)) {
        destroy(&live->source);
        return NULL;
    }
    live->reached = live->last_gauges = clock_now();
    live->boot_start = clock_read(CLOCK_BOOTTIME) - 10 * MILLISECOND;
    live->end = live->reached + (request->duration ? request->duration : FOREVER);
    live->scope = scope_new(&capture->target, capture->may_repeat);
    live->gauges = gauges_new(capture->target.cpus);
    live->scanner =
        scanner_new(&capture->target, request->off_cpu ? (int)capture->kinds.events->len - 1 : -1);
    /* After the events are on, so that nothing falls between the scan and the records. */
    scanner_start(live->scanner, NULL, FOREVER);
    live->first_cpus = cpu_map_ref(capture->target.cpus);
    live->homes = topology_read(capture->target.online);

    live->source = (struct source){
        .host = g_get_host_name(),
        .target = capture->target.description,
        .is_whole_machine = capture->target.kind == TARGET_SYSTEM,
        .wall_start = capture->list->decoder.wall_zero + live->reached,
        .threads = thread_map_ref(event_list_at(capture->list, 0)->threads),
        .cpus = live->first_cpus,
        .homes = live->homes,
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
