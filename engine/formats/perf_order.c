#include "engine/formats/perf_order.h"

#include "engine/base/number.h"

struct entry {
    uint64_t time;
    uint32_t offset;
    bool round;
};

void perf_order_init(struct perf_order *order)
{
    *order = (struct perf_order){{g_byte_array_new(), g_byte_array_new()},
                                 .entries = g_array_new(FALSE, FALSE, sizeof(struct entry))};
}

void perf_order_destroy(struct perf_order *order)
{
    g_byte_array_unref(order->rounds[0]);
    g_byte_array_unref(order->rounds[1]);
    g_array_unref(order->entries);
}

static struct entry *entry_at(const struct perf_order *order, size_t index)
{
    return &g_array_index(order->entries, struct entry, index);
}

static const struct perf_event_header *record_of(const struct perf_order *order,
                                                 const struct entry *entry)
{
    return (const void *)(order->rounds[entry->round]->data + entry->offset);
}

void perf_order_add(struct perf_order *order, struct decoder *decoder, const void *record,
                    const struct perf_event_header *header)
{
    GByteArray *records = order->rounds[order->round];
    struct entry entry = {.offset = records->len, order->round};
    g_byte_array_set_size(records, entry.offset + record_align(header->size));
    memcpy(records->data + entry.offset, record, header->size);
    entry.time = decoder_time(decoder, record_of(order, &entry));
    /* A sample that has no time stays where it was written. */
    if (!entry.time && header->type == PERF_RECORD_SAMPLE)
        entry.time = order->newest;
    order->newest = MAX(order->newest, entry.time);
    g_array_append_val(order->entries, entry);
}

/* All of the round before the last has been handed out, so its room takes the next. */
static void drop_handed_out(struct perf_order *order)
{
    g_array_remove_range(order->entries, 0, (unsigned)order->ready);
    order->next = order->ready = 0;
    if (order->rounds_read++) {
        order->round = !order->round;
        g_byte_array_set_size(order->rounds[order->round], 0);
    }
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct entry *)a)->time, ((const struct entry *)b)->time);
}

/* Sorting takes a copy of the entries. */
static bool is_round_full(const struct perf_order *order, size_t old_entries)
{
    size_t entry_bytes = (order->entries->len - old_entries) * 2 * sizeof(struct entry);
    return order->rounds[order->round]->len + entry_bytes >= order->longest_round;
}

static void read_round(struct perf_order *order, struct perf_stream *stream,
                       struct decoder *decoder)
{
    drop_handed_out(order);
    struct perf_event_header header;
    size_t old_entries = order->entries->len;
    while (!is_round_full(order, old_entries)) {
        const void *record = perf_stream_next(stream, &header);
        order->ended = !record;
        if (!record || header.type == TOOL_FINISHED_ROUND)
            break;
        perf_order_add(order, decoder, record, &header);
    }
    g_array_sort(order->entries, by_time); /* it is stable */
    while (order->ready < order->entries->len &&
           (order->ended || entry_at(order, order->ready)->time <= order->newest_before))
        order->ready++;
    order->newest_before = order->newest;
}

const struct perf_event_header *perf_order_next(struct perf_order *order,
                                                struct perf_stream *stream, struct decoder *decoder,
                                                uint64_t *time)
{
    while (order->next == order->ready && !order->ended)
        read_round(order, stream, decoder);
    if (order->next == order->ready)
        return NULL;
    *time = entry_at(order, order->next)->time;
    return record_of(order, entry_at(order, order->next++));
}
