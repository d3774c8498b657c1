/*
 * The stream of a host: small profiles, one for each interval, that share their names and stacks.
 * stream.proto describes it.
 */
#pragma once

#include <stdio.h>

#include "engine/query/snapshot.h"

#define STREAM_GREETING "viewer stream 1\n"

/* A writer starts afresh once it has numbered so many of anything, or so many bytes of strings. */
enum {
    STREAM_IDS = 64 * 1024,
    STREAM_TASKS = 8 * 1024,
    STREAM_DETAILS = 16 * 1024,
    STREAM_STRING_BYTES = 4 << 20
};

struct stream_writer;

/* After STREAM_GREETING, writes the source's events. Failures show in ferror(out), here and below.
 */
struct stream_writer *stream_writer_new(FILE *out, const struct source *source);
void stream_writer_free(struct stream_writer *writer);

struct stream_interval {
    const struct snapshot *samples; /* of SHAPE_ARCHIVE */
    const struct snapshot *held;    /* the same, of all bytes that are held; or NULL */
    bool has_stacks, is_last;
};

/* Returns how many bytes it took. */
size_t stream_write_interval(struct stream_writer *writer, const struct stream_interval *interval);
/* Of an answer of SHAPE_ARCHIVE. */
size_t stream_cell_count(const struct snapshot *samples);
/* Answers a request to add events. `refusal` is NULL if `source` now has them. */
void stream_write_answer(struct stream_writer *writer, const struct source *source, uint64_t serial,
                         struct event_range numbers, const char *refusal);
