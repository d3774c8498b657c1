#include "engine/capture/reader.h"

#include <assert.h>

#include "engine/capture/forwarder.h"
#include "engine/capture/gauges.h"
#include "engine/capture/losses.h"
#include "engine/capture/scan.h"
#include "engine/capture/timing/sweeps.h"

#define GAUGE_INTERVAL (100 * MILLISECOND) /* /proc/stat counts in hundredths of a second */
#define PROMPT_PASS_INTERVAL (60 * MILLISECOND)
#define SHORTEST_PASS_INTERVAL (3 * MILLISECOND)
#define CALIBRATION_DELAY (20 * MILLISECOND) /* so that a brief command does not wait for it */
#define FIRST_SCAN_PATIENCE (2 * SECOND)

struct reader {
    struct capture *capture;
    struct scope *scope;
    struct scanner *scanner;
    struct gauges *gauges;
    struct exec_watch *execs; /* or NULL */
    struct losses losses;
    struct forwarder forwarder;
    struct sweeps *sweeps;

    struct source *source; /* the latest that the engine has been told of */
    GPtrArray *later_sources;
    struct queue *queue;
    const struct cadence *cadence;

    uint64_t end, reached;
    uint64_t last_gauges;
    uint64_t watched_since;
    uint64_t urgent_until; /* the engine is woken after each pass, and not only after each slice */
    uint64_t flushed_at;   /* the time that had been reached when it was last woken so */
    bool needs_scan, needs_sleepers, needs_descriptions;
    bool has_disabled_events;
    bool is_prompt;
};

/* The sets of rings that are merged. The second is there only while rings are being replaced. */
enum { CURRENT_RINGS, OLD_RINGS, RING_SETS };

static void keep_up(void *reader)
{
    reader_catch_up(reader);
    reader_update_family(reader);
}

static void sweep(struct reader *reader, const struct timer *timer, uint16_t topic, uint64_t cut)
{
    g_autoptr(GByteArray) output = g_byte_array_new();
    timer_sweep(timer, output);
    sweeps_add(reader->sweeps, output, topic, cut);
}

static void sweep_all(struct reader *reader, uint64_t cut)
{
    g_autoptr(GArray) timers = capture_timers(reader->capture);
    for (size_t i = 0; i < timers->len; i++) {
        const struct running_timer *running = &g_array_index(timers, struct running_timer, i);
        sweep(reader, running->timer, running->topic, cut);
    }
}

void reader_sweep(struct reader *reader, const struct addition *addition)
{
    sweep(reader, addition->timer, (uint16_t)addition->numbers.first, FOREVER);
}

struct reader *reader_new(struct capture *capture)
{
    assert(capture->list);
    struct reader *reader = g_new0(struct reader, 1);
    reader->capture = capture;
    capture->keep_up = keep_up;
    capture->reader = reader;
    reader->later_sources = g_ptr_array_new_with_free_func(g_free);
    /* Before the start, so that those who are asleep are known to be from its first instant. */
    reader->sweeps = sweeps_new();
    sweep_all(reader, FOREVER);
    reader->reached = reader->last_gauges = clock_now();
    reader->end = reader->reached + (capture->request.duration ?: FOREVER);
    losses_init(&reader->losses);
    reader->scope = scope_new(&capture->target, capture->cgroups,
                              event_list_follows_threads(capture->list), capture->notes);
    reader->gauges = gauges_new(capture, reader->scope);
    if (capture->request.reads_cmdlines)
        reader->execs = exec_watch_new(&capture->target);
    forwarder_init(&reader->forwarder, capture, reader->scope, reader->execs);
    reader->scanner = scanner_new(&capture->target, capture_has_single_switches(capture));
    /* After the events are on, so that nothing falls between the scan and the records. */
    scanner_start(reader->scanner, scope_family(reader->scope), false);
    return reader;
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    scanner_free(reader->scanner);
    sweeps_free(reader->sweeps);
    exec_watch_free(reader->execs);
    scope_free(reader->scope);
    gauges_free(reader->gauges);
    losses_destroy(&reader->losses);
    forwarder_destroy(&reader->forwarder);
    g_ptr_array_unref(reader->later_sources);
    g_free(reader);
}

struct capture *reader_capture(const struct reader *reader)
{
    return reader->capture;
}

struct scope *reader_scope(const struct reader *reader)
{
    return reader->scope;
}

struct exec_watch *reader_exec_watch(const struct reader *reader)
{
    return reader->execs;
}

uint64_t reader_reached(const struct reader *reader)
{
    return reader->reached;
}

uint64_t reader_elapsed(const struct reader *reader)
{
    return reader->reached - reader->cadence->start;
}

uint64_t reader_end(const struct reader *reader)
{
    return reader->end;
}

bool reader_has_heard_samples(const struct reader *reader)
{
    return reader->forwarder.has_heard_samples;
}

static void send_count(struct reader *reader, enum record_type type, uint64_t time, uint64_t count,
                       uint16_t event)
{
    struct record head = {.type = (uint16_t)type, .time = time};
    record_count(source_reserve(reader->queue), head, count, event);
    queue_commit(reader->queue);
}

static void send_tick(struct reader *reader, uint64_t time)
{
    send_count(reader, RECORD_TICK, time, 0, NO_EVENT);
}

void reader_send_count(struct reader *reader, enum record_type type, uint64_t count)
{
    send_count(reader, type, 0, count, NO_EVENT);
}

void reader_send_gap(struct reader *reader, uint64_t from, uint64_t until)
{
    send_count(reader, RECORD_GAP, from, until, NO_EVENT);
    scope_hear_of_gap(reader->scope, until);
    request_owners_forget(&reader->forwarder.requests, until);
    /* Which threads are asleep is no longer known. */
    if (capture_has_single_switches(reader->capture))
        reader_request_scan(reader);
    reader->needs_sleepers = reader->needs_descriptions = true;
}

void reader_send_topic(struct reader *reader, const struct addition *addition, bool starts)
{
    if (!addition->topic)
        return;
    struct record head = {
        .type = RECORD_TOPIC, .time = starts ? clock_now() : reader->reached, .pid = addition->pid};
    open_requests_clear_topic(&reader->forwarder.requests.requests,
                              (unsigned)addition->numbers.first);
    record_count(source_reserve(reader->queue), head, starts, (uint16_t)addition->numbers.first);
    queue_commit(reader->queue);
}

void reader_send_watch(struct reader *reader, enum watch_level watch)
{
    reader->watched_since = reader->reached;
    send_count(reader, RECORD_WATCH, reader->reached, watch, NO_EVENT);
}

uint64_t reader_watched_since(const struct reader *reader)
{
    return reader->watched_since;
}

uint64_t reader_fault_samples(const struct reader *reader)
{
    return reader->forwarder.fault_samples;
}

struct heap_hits *reader_heap_hits(struct reader *reader)
{
    return &reader->forwarder.heap_hits;
}

void reader_send_batch(struct reader *reader, const GByteArray *batch)
{
    for (size_t at = 0; at < batch->len; at += batch_at(batch, at)->size) {
        const struct record *record = batch_at(batch, at);
        if (record->type == RECORD_FOUND)
            scope_adopt(reader->scope, record->pid);
        bool is_thread_state = record->type == RECORD_SWITCH || record->type == RECORD_SLEEPER;
        if (is_thread_state && !scope_holds(reader->scope, record))
            continue;
        source_send(reader->queue, record);
        reader->urgent_until = reader->reached + SECOND;
    }
}

void reader_send_notes(struct reader *reader)
{
    reader_send_batch(reader, reader->capture->notes);
    g_byte_array_set_size(reader->capture->notes, 0);
}

void reader_request_scan(struct reader *reader)
{
    reader->needs_scan = true;
}

/* Other threads may be reading the present source, so the new one is a copy. */
void reader_announce_kinds(struct reader *reader)
{
    struct source *present = reader->source;
    assert(!present->next && present->events != kinds_at(&reader->capture->kinds, 0));
    if (present->add_derived_kinds)
        present->add_derived_kinds(&reader->capture->kinds);
    reader->source = source_renew(present, &reader->capture->kinds);
    g_ptr_array_add(reader->later_sources, reader->source);
    reader_send_count(reader, RECORD_EVENTS_CHANGED, 0);
    queue_flush(reader->queue);
}

void reader_update_family(struct reader *reader)
{
    struct target *target = &reader->capture->target;
    GArray *family = scope_family(reader->scope);
    g_clear_pointer(&target->family, g_array_unref);
    target->family = family;
}

void reader_follow_cpus(struct reader *reader)
{
    gauges_follow(reader->gauges, reader->capture->target.cpus);
}

static struct event_list *list_of(const struct reader *reader, size_t set)
{
    const struct capture *capture = reader->capture;
    return set == OLD_RINGS && capture->old_list ? capture->old_list : capture->list;
}

static void take_overflow(void *context, size_t set, struct overflow overflow)
{
    struct reader *reader = context;
    held_walks_forget(&reader->forwarder.walks, overflow.cpu);
    reader->forwarder.heap_hits.has_overflowed = true;
    /* The ring has been emptied up to this place, so it takes records again by now. */
    overflow.from = MAX(overflow.from, reader->reached);
    overflow.until = MAX(overflow.from, MIN(overflow.until, clock_now()));
    if (losses_add_overflow(&reader->losses, list_of(reader, set), overflow))
        reader_send_gap(reader, overflow.from, overflow.until);
}

static bool forward(void *context, size_t set, const struct perf_event_header *raw, int cpu)
{
    struct reader *reader = context;
    if (!forwarder_take(&reader->forwarder, list_of(reader, set), raw, cpu))
        take_overflow(reader, set, (struct overflow){.cpu = cpu, .lost = 1, .is_corruption = true});
    return reader->forwarder.has_lent;
}

static void reclaim(void *context)
{
    queue_await_empty(((struct reader *)context)->queue);
}

static void drain_rings(struct reader *reader, uint64_t horizon)
{
    const struct capture *capture = reader->capture;
    if (capture->list) {
        assert(!capture->old_list || !capture->list->old_rings);
        const struct ring_set sets[RING_SETS] = {
            [CURRENT_RINGS] = event_list_rings(capture->list),
            [OLD_RINGS] = capture->old_list ? event_list_rings(capture->old_list)
                                            : event_list_old_rings(capture->list)};
        const struct merge_visitor visitor = {
            .record = forward, .overflow = take_overflow, .context = reader, .reclaim = reclaim};
        /* Copies of so much would fill the queue, so the reader would have to wait anyway. */
        reader->forwarder.may_lend =
            merge_backlog(sets, RING_SETS) > 2 * reader->source->queue_size;
        merge_rings(sets, RING_SETS, horizon, &visitor);
    }
    reader->reached = MAX(reader->reached, horizon);
}

/* Merges the sweeps' records with those of the rings. */
static void drain(struct reader *reader, uint64_t horizon)
{
    for (struct sample_record *swept; (swept = sweeps_take(reader->sweeps, horizon));) {
        if (swept->head.time > reader->reached)
            drain_rings(reader, swept->head.time);
        if (forwarder_wants_timing(&reader->forwarder, swept))
            source_send(reader->queue, &swept->head);
        g_free(swept);
    }
    drain_rings(reader, horizon);
}

/* Sends what the scanner has found, waiting for the end of its scan until `deadline`. */
static void send_scanned(struct reader *reader, uint64_t deadline)
{
    GByteArray *batch;
    while ((batch = scanner_take(reader->scanner, deadline))) {
        reader_send_batch(reader, batch);
        g_byte_array_unref(batch);
    }
}

void reader_find_sleepers(struct reader *reader)
{
    const struct addition *addition = capture_added_switches(reader->capture);
    reader->needs_sleepers = addition && !scanner_is_rested(reader->scanner);
    if (addition && !reader->needs_sleepers)
        scanner_start_on_sleepers(reader->scanner, addition->pid);
}

static void rescan_if_needed(struct reader *reader)
{
    if (reader->needs_sleepers && !reader->needs_scan)
        reader_find_sleepers(reader);
    reader->needs_scan |= reader->losses.of_tracking;
    reader->losses.of_tracking = false;
    if (!reader->needs_scan || !scanner_is_rested(reader->scanner))
        return;
    scanner_start(reader->scanner, scope_family(reader->scope), true);
    reader->needs_scan = false;
}

static void describe_again_if_needed(struct reader *reader)
{
    if (!reader->needs_descriptions)
        return;
    g_autoptr(GArray) timers = capture_timers(reader->capture);
    for (size_t i = 0; i < timers->len; i++)
        timer_forget_descriptions(g_array_index(timers, struct running_timer, i).timer);
    reader->needs_descriptions = false;
}

static void send_unsent(struct reader *reader)
{
    g_autoptr(GArray) timers = capture_timers(reader->capture);
    for (size_t i = 0; i < timers->len; i++) {
        const struct running_timer *running = &g_array_index(timers, struct running_timer, i);
        struct unsent unsent = timer_take_unsent(running->timer);
        if (unsent.syscalls) {
            send_count(reader, RECORD_LOST, 0, unsent.syscalls, running->entry);
            send_count(reader, RECORD_LOST, 0, unsent.syscalls, running->entry + 1);
        }
        if (unsent.waits)
            send_count(reader, RECORD_LOST, 0, unsent.waits, SWITCH_EVENT);
    }
}

static void close_slice(struct reader *reader, uint64_t end, bool is_last)
{
    drain(reader, end);
    losses_count(&reader->losses);
    losses_send(&reader->losses, reader->queue, end);
    if (!reader->has_disabled_events)
        send_unsent(reader);
    if (end >= reader->last_gauges + GAUGE_INTERVAL || is_last) {
        gauges_send(reader->gauges, reader->queue, 0);
        reader->last_gauges = end;
    }
}

void reader_start(struct reader *reader, struct source *source, struct queue *queue,
                  const struct cadence *cadence)
{
    assert(!reader->queue);
    reader->source = source;
    reader->queue = reader->forwarder.queue = queue;
    reader->cadence = cadence;
    request_owners_forget(&reader->forwarder.requests, cadence->start);
    if (capture_holds(reader->capture, HOLDS_BLOCKS))
        reader_send_watch(reader, WATCH_ALL);
    reader_send_notes(reader);
    send_scanned(reader, clock_now() + FIRST_SCAN_PATIENCE);
}

void reader_be_prompt(struct reader *reader)
{
    reader->is_prompt = true;
}

/* The first passes are short, so that a runtime is known in time for the first screen. */
static uint64_t pass_interval(const struct reader *reader)
{
    uint64_t usual = reader->is_prompt ? PROMPT_PASS_INTERVAL : PASS_INTERVAL;
    return CLAMP(reader_elapsed(reader) / 2, SHORTEST_PASS_INTERVAL, usual);
}

/* Such passes come too often to wake the engine for each. Another follows soon, and does. */
static bool is_pass_for_execs(const struct reader *reader)
{
    return reader->execs && exec_watch_is_busy(reader->execs) &&
           reader->reached < reader->flushed_at + pass_interval(reader) &&
           reader->reached < cadence_next(reader->cadence, reader->flushed_at);
}

uint64_t reader_prepare_to_sleep(struct reader *reader)
{
    uint64_t urgent_until = MAX(reader->urgent_until, reader->forwarder.last_side_band + SECOND);
    if ((reader->is_prompt || reader->reached < urgent_until) && !is_pass_for_execs(reader)) {
        queue_flush(reader->queue);
        reader->flushed_at = reader->reached;
    }
    if (reader_elapsed(reader) >= CALIBRATION_DELAY)
        gauges_calibrate(reader->gauges);
    uint64_t slice_end = MIN(cadence_next(reader->cadence, reader->reached), reader->end);
    uint64_t interval = pass_interval(reader);
    bool is_far = slice_end > reader->reached + interval * 3 / 2;
    return is_far ? reader->reached + interval : slice_end;
}

void reader_advance(struct reader *reader, uint64_t horizon)
{
    assert(reader->queue && horizon < reader->end);
    send_scanned(reader, 0);
    if (reader->execs)
        exec_watch_send(reader->execs, reader->queue);
    scope_begin_pass(reader->scope);
    uint64_t slice_end = cadence_next(reader->cadence, reader->reached);
    while (slice_end <= horizon) {
        sweep_all(reader, slice_end);
        close_slice(reader, slice_end, false);
        send_tick(reader, slice_end);
        reader->urgent_until = MAX(reader->urgent_until, horizon + 1);
        slice_end = cadence_next(reader->cadence, reader->reached);
    }
    drain(reader, horizon);
    scope_end_pass(reader->scope, horizon);
    if (reader->execs)
        exec_watch_look(reader->execs);
    send_tick(reader, horizon);
    losses_count(&reader->losses);
    rescan_if_needed(reader);
    describe_again_if_needed(reader);
}

void reader_catch_up(struct reader *reader)
{
    uint64_t now = clock_now();
    reader_advance(reader, MIN(now, reader->end - 1));
}

void reader_hand_over(struct reader *reader)
{
    assert(!reader->forwarder.handover);
    const struct capture *capture = reader->capture;
    event_list_enable(capture->list);
    struct handover handover;
    handover_init(&handover, clock_now());
    event_list_disable_outgoing(capture->old_list ?: capture->list);
    reader->forwarder.handover = &handover;
    reader_catch_up(reader);
    reader->forwarder.handover = NULL;
    handover_destroy(&handover);
}

void reader_finish(struct reader *reader)
{
    sweep_all(reader, clock_now() < reader->end ? FOREVER : reader->end);
    /* The timers run on, and what they cannot send from here on is not the run's. */
    send_unsent(reader);
    reader->has_disabled_events = true;
    if (reader->capture->list)
        event_list_disable(reader->capture->list);
    uint64_t disabled = clock_now();
    reader->end = MIN(reader->end, disabled);
    reader_advance(reader, reader->end - 1);
    close_slice(reader, reader->end, true);
    /* Unless the events ran on past the end, all that they lost is the run's. */
    if (disabled == reader->end)
        losses_send(&reader->losses, reader->queue, FOREVER);
}

void reader_send_end(struct reader *reader, enum ending ending)
{
    assert(reader->reached >= reader->end);
    send_count(reader, RECORD_END, reader->end, ending, NO_EVENT);
    queue_flush(reader->queue);
}
