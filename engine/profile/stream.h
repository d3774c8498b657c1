/* The latest events, one by one. A new one overwrites the oldest. */
#pragma once

#include "engine/profile/store.h"

enum { STREAM_SIZE = 2 << 20, STREAM_EVENTS = 16 * 1024, LARGEST_STREAMED = 4096 };

struct stream {
    uint64_t count;   /* of all that were ever added */
    uint64_t written; /* bytes, likewise */
    struct streamed {
        struct cell cell;
        uint64_t position : 63; /* of its record */
        uint64_t is_32_bit : 1;
    } events[STREAM_EVENTS];
    uint64_t records[(STREAM_SIZE + sizeof(struct sample_record) + LARGEST_STREAMED) / 8];
};

static inline const struct sample_record *stream_record(const struct stream *stream,
                                                        const struct streamed *event)
{
    return (const void *)&stream->records[event->position % STREAM_SIZE / 8];
}

static inline void stream_add(struct stream *stream, const struct sample_record *sample,
                              struct cell cell, bool is_32_bit)
{
    struct streamed *event = &stream->events[stream->count++ % STREAM_EVENTS];
    *event = (struct streamed){cell, stream->written & INT64_MAX, is_32_bit};
    uint32_t raw_size = MIN(sample->raw_size, LARGEST_STREAMED),
             size = record_align(sizeof *sample + raw_size);
    ((struct sample_record *)memcpy((void *)stream_record(stream, event), sample, size))->raw_size =
        raw_size;
    stream->written += size;
}

/* The event `back` places before the latest, or NULL when that is gone. */
static inline const struct streamed *stream_back(const struct stream *stream, uint64_t back)
{
    const struct streamed *event = stream && back < MIN(stream->count, STREAM_EVENTS)
                                       ? &stream->events[(stream->count - 1 - back) % STREAM_EVENTS]
                                       : NULL;
    return event && stream->written - event->position <= STREAM_SIZE ? event : NULL;
}

/* The cell of that event, to be changed; or NULL. */
static inline struct cell *stream_cell(struct stream *stream, uint64_t back)
{
    const struct streamed *event = stream_back(stream, back);
    return event ? &stream->events[event - stream->events].cell : NULL;
}
