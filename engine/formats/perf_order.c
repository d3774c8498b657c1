#include "engine/formats/perf_order.h"

#include "engine/base/number.h"

#define LONGEST_ROUND ((size_t)256 << 20) /* a file may have no marks at all */

struct entry {
    uint64_t time;
    uint32_t offset;
};

void perf_order_init(struct perf_order *order)
{
    *order = (struct perf_order){g_byte_array_new(), g_byte_array_new(),
                                 .entries = g_array_new(FALSE, FALSE, sizeof(struct entry))};
}

void perf_order_destroy(struct perf_order *order)
{
    g_byte_array_unref(order->records);
    g_byte_array_unref(order->spare);
    g_array_unref(order->entries);
}

static struct entry *entry_at(const struct perf_order *order, size_t index)
{
    return &g_array_index(order->entries, struct entry, index);
}

static const struct perf_event_header *record_at(const GByteArray *records, uint32_t offset)
{
    return (const void *)(records->data + offset);
}

static uint32_t keep(GByteArray *records, const void *record, size_t size)
{
    uint32_t offset = records->len;
    memcpy(g_byte_array_set_size(records, offset + record_align(size))->data + offset, record,
           size);
    return offset;
}

void perf_order_add(struct perf_order *order, struct decoder *decoder, const void *record,
                    const struct perf_event_header *header)
{
    struct entry entry = {.offset = keep(order->records, record, header->size)};
    entry.time = decoder_time(decoder, record_at(order->records, entry.offset));
    order->newest = MAX(order->newest, entry.time);
    g_array_append_val(order->entries, entry);
}

static void drop_handed_out(struct perf_order *order)
{
    if (!order->ready)
        return;
    GByteArray *old = order->records;
    order->records = g_byte_array_set_size(order->spare, 0);
    order->spare = old;
    g_array_remove_range(order->entries, 0, (unsigned)order->ready);
    for (size_t i = 0; i < order->entries->len; i++) {
        const struct perf_event_header *record = record_at(old, entry_at(order, i)->offset);
        entry_at(order, i)->offset = keep(order->records, record, record->size);
    }
    order->next = order->ready = 0;
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct entry *)a)->time, ((const struct entry *)b)->time);
}

static void read_round(struct perf_order *order, struct perf_stream *stream,
                       struct decoder *decoder)
{
    drop_handed_out(order);
    struct perf_event_header header;
    const void *record = NULL;
    for (size_t full = order->records->len + LONGEST_ROUND;
         order->records->len < full && (record = perf_stream_next(stream, &header)) &&
         header.type != TOOL_FINISHED_ROUND;)
        perf_order_add(order, decoder, record, &header);
    order->ended = !record;
    g_array_sort(order->entries, by_time); /* it is stable */
    while (order->ready < order->entries->len &&
           (order->ended || entry_at(order, order->ready)->time <= order->newest_before))
        order->ready++;
    order->newest_before = order->newest;
}

const struct perf_event_header *perf_order_next(struct perf_order *order,
                                                struct perf_stream *stream, struct decoder *decoder)
{
    while (order->next == order->ready && !order->ended)
        read_round(order, stream, decoder);
    return order->next < order->ready
               ? record_at(order->records, entry_at(order, order->next++)->offset)
               : NULL;
}
