#include "engine/capture/reader.h"

#include "engine/capture/counter_clock.h"

#include "engine/capture/hits.h"
#include "engine/events/target_files.h"

#define GAUGE_INTERVAL (100 * MILLISECOND) /* /proc/stat counts in hundredths of a second */

void reader_send_count(struct live *live, enum record_type type, uint64_t time, uint64_t count,
                       uint16_t event)
{
    record_count(source_reserve(live->queue), (struct record){.type = (uint16_t)type, .time = time},
                 count, event);
    queue_commit(live->queue);
}

/* The sets of rings that are merged. */
enum { CURRENT, OUTGOING };

static struct event_list *list_of(const struct live *live, size_t set)
{
    return set == CURRENT ? live->capture.list : live->capture.outgoing;
}

void reader_send_gap(struct live *live, uint64_t from, uint64_t until)
{
    reader_send_count(live, RECORD_GAP, from, until, NO_EVENT);
    scope_hear_of_gap(live->scope, until);
    /* Which threads are asleep is no longer known. */
    live->needs_scan |= live->capture.request.switches;
}

static void take_overflow(void *context, size_t set, struct overflow overflow)
{
    struct live *live = context;
    /* The ring has been emptied up to this place, so it takes records again by now. */
    overflow.from = MAX(overflow.from, live->reached);
    overflow.until = MAX(overflow.from, MIN(overflow.until, clock_now()));
    if (losses_add_overflow(&live->losses, list_of(live, set), overflow))
        reader_send_gap(live, overflow.from, overflow.until);
}

static bool is_repeated(struct live *live, size_t set, const struct event *event,
                        const struct record *record)
{
    const struct event_list *list = list_of(live, set);
    if (live->copies[set] &&
        !copies_admit(live->copies[set], record, event->layout, list->decoder.last_id))
        return true;
    if (!live->capture.outgoing)
        return false;
    if (record->type == RECORD_SAMPLE && !attr_samples_each(&event->attr))
        return !handover_admits_sampled(&live->handover, record->time, set == OUTGOING);
    return !handover_admits_exact(&live->handover, record, event->number, set == OUTGOING);
}

/* It is judged by its first bytes, so that another process's stack is never copied. */
static bool wants_sample(struct live *live, size_t set, const struct event *event,
                         const struct perf_event_header *raw, int cpu)
{
    const struct sample_start *start = (const void *)raw;
    const struct record head = {0,           RECORD_SAMPLE, (uint16_t)cpu,
                                start->time, start->pid,    start->tid};
    bool is_counted = !is_counter_clock(list_of(live, set), event);
    live->heard_samples |= is_counted && event->number == 0;
    /* What viewer does in answer to an event must not count as more of them. */
    if ((head.pid == live->own_pid && attr_samples_each(&event->attr)) ||
        is_repeated(live, set, event, &head))
        return false;
    if (event->attr.sample_type & PERF_SAMPLE_CGROUP && head.pid > 0)
        scope_hear_of_cgroup(
            live->scope, cgroup_watch_read_sample(live->capture.cgroups, raw, head.pid), head.time);
    enum verdict verdict = scope_judge(live->scope, &head, event->follows_threads);
    if (verdict == VERDICT_UNKNOWN && is_counted)
        reader_send_count(live, RECORD_LOST, 0, 1, event->number);
    return verdict == VERDICT_TARGET;
}

static bool wants_side_band(struct live *live, size_t set, const struct event *event,
                            struct record *record)
{
    struct cgroup_news news;
    if (event->number == CGROUP_MOVE_EVENT && record->type == RECORD_SAMPLE) {
        if (cgroup_watch_read_move(live->capture.cgroups, (void *)record, &news))
            scope_hear_of_cgroup(live->scope, news, record->time);
        return false;
    }
    if (is_repeated(live, set, event, record) ||
        scope_judge(live->scope, record, event->follows_threads) != VERDICT_TARGET)
        return false;
    live->urgent_until = record->time + SECOND;
    return true;
}

static bool is_occurrence(struct live *live, const struct sample_record *sample)
{
    return !sample->raw_size || !kinds_at(&live->capture.kinds, sample->event)->has_hits ||
           hit_is_occurrence(&live->probed_calls, sample);
}

static void note_missed_file(struct live *live, const char *path)
{
    g_autofree char *text = g_strdup_printf(
        "the target has loaded %s, which has no probe: calls in it are not counted", path);
    record_note(source_reserve(live->queue), "not probed", text, "give the probe that path");
    queue_commit(live->queue);
}

/* Decodes straight into the queue. While that is full, the record waits in its ring. */
static void forward(void *context, size_t set, const struct perf_event_header *raw, int cpu)
{
    struct live *live = context;
    struct event_list *list = list_of(live, set);
    const struct event *event = event_list_writer(list, raw);
    bool is_sample = event && raw->type == PERF_RECORD_SAMPLE && !is_side_band_event(event->number);
    if (is_sample && !wants_sample(live, set, event, raw, cpu))
        return;
    if (raw->type == PERF_RECORD_CGROUP && live->capture.cgroups)
        cgroup_watch_add_cgroup(live->capture.cgroups, raw);
    struct record *record = source_reserve(live->queue);
    enum decoded result =
        event ? decoder_decode(&list->decoder, raw, cpu, record) : DECODED_CORRUPT;
    if (result == DECODED_CORRUPT)
        take_overflow(live, set, (struct overflow){cpu, .lost = 1, .is_corruption = true});
    if (result != DECODED_RECORD || !(is_sample ? is_occurrence(live, (const void *)record)
                                                : wants_side_band(live, set, event, record)))
        return;
    const char *path = record->type == RECORD_MAP ? ((struct map_record *)record)->path : NULL;
    char *missed = path && target_files_missed(&live->capture.specs, path) ? g_strdup(path) : NULL;
    queue_commit(live->queue);
    if (missed) {
        note_missed_file(live, missed);
        g_free(missed);
    }
}

static void drain(struct live *live, uint64_t horizon)
{
    struct ring_set sets[OUTGOING + 1];
    size_t count = 0;
    for (; count <= OUTGOING && list_of(live, count); count++)
        sets[count] = event_list_rings(list_of(live, count));
    merge_rings(sets, count, horizon, &(struct merge_visitor){forward, take_overflow, live});
    live->reached = MAX(live->reached, horizon);
}

/* Batched records describe how things stand, so they take effect at once, whatever their time. */
void reader_send_batch(struct live *live, const GByteArray *batch)
{
    for (size_t at = 0; at < batch->len; at += batch_at(batch, at)->size) {
        const struct record *record = batch_at(batch, at);
        if (record->type == RECORD_FOUND)
            scope_adopt(live->scope, record->pid);
        if ((record->type == RECORD_SWITCH || record->type == RECORD_SLEEPER) &&
            !scope_holds(live->scope, record))
            continue;
        source_send(live->queue, record);
        live->urgent_until = live->reached + SECOND;
    }
}

void reader_send_scanned(struct live *live, uint64_t deadline)
{
    for (GByteArray *batch; (batch = scanner_take(live->scanner, deadline));
         g_byte_array_unref(batch))
        reader_send_batch(live, batch);
}

static void rescan_if_needed(struct live *live)
{
    live->needs_scan |= live->losses.of_tracking;
    live->losses.of_tracking = false;
    if (!live->needs_scan || !scanner_is_rested(live->scanner))
        return;
    scanner_start(live->scanner, scope_family(live->scope), true);
    live->needs_scan = false;
}

static void close_slice(struct live *live, uint64_t end, bool is_last)
{
    drain(live, end);
    losses_count(&live->losses);
    losses_send(&live->losses, live->queue, end);
    if (end >= live->last_gauges + GAUGE_INTERVAL || is_last) {
        gauges_send(live->gauges, live->queue, 0);
        live->last_gauges = end;
    }
}

void reader_advance(struct live *live, const struct cadence *cadence, uint64_t horizon)
{
    reader_send_scanned(live, 0);
    scope_begin_pass(live->scope);
    for (uint64_t end;
         (end = cadence_next(cadence, live->reached)) <= horizon && end < live->end;) {
        close_slice(live, end, false);
        reader_send_count(live, RECORD_TICK, end, 0, NO_EVENT);
        live->urgent_until = MAX(live->urgent_until, horizon + 1);
    }
    drain(live, horizon);
    scope_end_pass(live->scope, horizon);
    reader_send_count(live, RECORD_TICK, horizon, 0, NO_EVENT);
    losses_count(&live->losses);
    rescan_if_needed(live);
}

void reader_finish(struct live *live, const struct cadence *cadence, bool has_overrun)
{
    reader_advance(live, cadence, live->end - 1);
    close_slice(live, live->end, true);
    /* Unless the events ran on past the end, all that they lost is the run's. */
    if (!has_overrun)
        losses_send(&live->losses, live->queue, FOREVER);
}
