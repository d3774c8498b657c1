/* The records of a perf.data file in the order that they were written, uncompressed. */
#pragma once

#include <zlib.h>
#include <zstd.h>

#include "engine/formats/perf_features.h"

struct perf_buffer {
    uint8_t *bytes;
    size_t start, end;
};

struct perf_stream {
    gzFile file;
    int fd;
    struct perf_features features; /* in pipe mode they fill in as records are read */
    uint64_t size, left;           /* of the data; UINT64_MAX when that is not known */
    struct perf_buffer outer, inner;
    ZSTD_DStream *zstd; /* all compressed records are one stream */
    ZSTD_inBuffer packed;
    bool may_unpack;
    bool has_parts;      /* most records are in other files */
    const char *problem; /* why the records end early, or NULL */
};

/*
 * Reads the header. It takes over `file`, which reads `fd` and has been read past its magic. Call
 * perf_stream_close() whether or not it succeeds.
 */
bool perf_stream_open(struct perf_stream *stream, gzFile file, int fd, struct error *error);
/* The same for a part of a folder, which has `size` bytes of records and no header. Takes over
 * `fd`. */
void perf_stream_open_records(struct perf_stream *stream, int fd, uint64_t size);
/* Closes the file, and frees the features. */
void perf_stream_close(struct perf_stream *stream);
/* One of the kernel's records or the end of a round, valid until the next call; NULL at the end. */
const void *perf_stream_next(struct perf_stream *stream, struct perf_event_header *header);
