/*
 * Puts a recording in time order. perf writes one CPU's ring after another and marks each round of
 * them. When a round ends, nothing older than the newest record of the round before can still come.
 */
#pragma once

#include "engine/formats/perf_stream.h"

struct perf_order {
    GByteArray *rounds[2]; /* the records of the last two */
    bool round;            /* which of them is the last */
    size_t rounds_read;
    size_t longest_round; /* bytes; where the marks are further apart, a round ends unmarked */
    GArray *entries;
    size_t next, ready; /* of the entries: the next to hand out, and how many are in order */
    uint64_t newest, newest_before;
    bool ended;
};

/* Starts empty. The caller sets `longest_round` before reading. */
void perf_order_init(struct perf_order *order);
/* Drops the records that were not handed out. */
void perf_order_destroy(struct perf_order *order);
/* Copies a record that the caller has read from the stream itself. It need not be aligned. */
void perf_order_add(struct perf_order *order, struct decoder *decoder, const void *record,
                    const struct perf_event_header *header);
/*
 * Returns the oldest record, reading more of `stream` as needed; NULL at the end. It is valid until
 * the next call. `time` is set to what it was sorted by.
 */
const struct perf_event_header *perf_order_next(struct perf_order *order,
                                                struct perf_stream *stream, struct decoder *decoder,
                                                uint64_t *time);
