#include "engine/capture/reader.h"

#include "engine/capture/merge.h"

#define GAUGE_INTERVAL (100 * MILLISECOND) /* /proc/stat counts in hundredths of a second */

void reader_send_count(struct live *live, enum record_type type, uint64_t time, uint64_t count,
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
        reader_send_count(live, RECORD_LOST, 0, 1, ANY_EVENT);
    } else if (raw->type == PERF_RECORD_LOST && live->capture.counts_lost) {
        live->may_have_lost = true; /* the counters hold these too, and say whose they were */
    } else if (result == DECODED_RECORD && !is_own_echo(live, record) &&
               scope_admits(live->scope, record, decoder->last_id)) {
        live->needs_scan |= raw->type == PERF_RECORD_LOST;
        if (record->type != RECORD_SAMPLE)
            live->urgent_until = record->time + SECOND;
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
void reader_send_losses(struct live *live)
{
    const struct event_list *list = live->capture.list;
    for (size_t i = 0; live->capture.counts_lost && i < list->events->len; i++) {
        struct event *event = event_list_at(list, i);
        uint64_t lost = event_take_lost(event);
        if (lost)
            reader_send_count(live, RECORD_LOST, 0, lost, event->number);
        live->needs_scan |= lost && (event->attr.mmap || event->attr.context_switch);
    }
    live->may_have_lost = false;
}

/* Batched records describe how things stand, so they take effect at once, whatever their time. */
void reader_send_batch(struct live *live, const GByteArray *batch)
{
    for (size_t at = 0; at < batch->len; at += batch_at(batch, at)->size) {
        const struct record *record = batch_at(batch, at);
        if (record->type == RECORD_FOUND)
            scope_adopt(live->scope, record->pid);
        if ((record->type == RECORD_SWITCH || record->type == RECORD_SLEEPER) &&
            !scope_admits(live->scope, record, 0))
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
    const struct target *target = &live->capture.target;
    if (!live->needs_scan || !scanner_is_rested(live->scanner))
        return;
    GArray *pids = scope_processes(live->scope);
    bool with_children = pids && target->with_children && target->kind != TARGET_THREADS;
    scanner_start(live->scanner, pids, with_children ? live->boot_start : FOREVER);

    live->needs_scan = false;
}

void reader_close_slice(struct live *live, uint64_t end, bool is_last)
{
    drain(live, end);
    if (live->may_have_lost || is_last)
        reader_send_losses(live);
    if (end >= live->last_gauges + GAUGE_INTERVAL || is_last) {
        gauges_send(live->gauges, live->queue, 0);
        live->last_gauges = end;
    }
}

/* Sends everything from before `horizon`, with a tick at the end of each slice. */
void reader_advance(struct live *live, const struct cadence *cadence, uint64_t horizon)
{
    reader_send_scanned(live, 0);
    for (uint64_t end;
         (end = cadence_next(cadence, live->reached)) <= horizon && end < live->end;) {
        reader_close_slice(live, end, false);
        reader_send_count(live, RECORD_TICK, end, 0, NO_EVENT);
        live->urgent_until = MAX(live->urgent_until, horizon + 1);
    }
    drain(live, horizon);
    reader_send_count(live, RECORD_TICK, horizon, 0, NO_EVENT);

    rescan_if_needed(live);
}
