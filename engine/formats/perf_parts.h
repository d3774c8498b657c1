/*
 * The records of a whole recording, in time order. Most are one file. `perf record --threads`
 * writes a folder: `data` has the header, and each of `data.0`, `data.1`... the records of some
 * CPUs.
 */
#pragma once

#include "engine/formats/perf_order.h"

struct perf_part {
    struct perf_stream stream;
    struct perf_order order;
    const struct perf_event_header *next; /* its oldest record */
    uint64_t time;                        /* of that */
    size_t number;
};

struct perf_parts {
    GPtrArray *all;     /* struct perf_part; the first has the header */
    GSequence *by_time; /* of several, those that have records left; NULL until one is read */
};

/* Takes over `file`, which reads `fd`, is named `path`, and has been read past its magic. Call
 * perf_parts_close() whether or not it succeeds. */
bool perf_parts_open(struct perf_parts *parts, const char *path, gzFile file, int fd,
                     struct error *error);
/* Closes every part's file. */
void perf_parts_close(struct perf_parts *parts);
/* Returns the oldest record of any part, valid until the next call; NULL at the end. */
const struct perf_event_header *perf_parts_next(struct perf_parts *parts, struct decoder *decoder);
/* How much has been read; 0 when that is not known. */
int perf_parts_percent(const struct perf_parts *parts);
/* Why the records of some part end early, or NULL. */
const char *perf_parts_problem(const struct perf_parts *parts);

/* The part at `index`. There is always one at 0. */
static inline struct perf_part *perf_part_at(const struct perf_parts *parts, size_t index)
{
    return parts->all->pdata[index];
}
