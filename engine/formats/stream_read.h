/* Puts the parts of one host's stream into the profile. Only the aggregation thread uses this. */
#pragma once

#include "engine/formats/stream_input.h"
#include "engine/ingest/ingest.h"

/* The numbers of one connection. */
struct stream_reader;

/* Where a connection's parts belong. */
struct stream_origin {
    size_t host;      /* among the profile's */
    uint64_t serial;  /* of the connection, in the run; from 1 */
    uint64_t start;   /* of the host's run, on the records' clock */
    unsigned machine; /* the host's, as ELF numbers it */
};

/* `before` is the reader of the host's last connection, which it frees; or NULL. */
struct stream_reader *stream_reader_new(struct stream_origin origin, struct stream_reader *before);
/* It accepts NULL. */
void stream_reader_free(struct stream_reader *reader);
/*
 * `events` has the source's number for each of the host's events, or NO_EVENT. The samples count at
 * `time`, on the records' clock, which is not after the open slice. False if the part would take
 * more memory than a host may have; then the reader takes no more.
 */
bool stream_read(struct stream_reader *reader, struct ingest *ingest,
                 const struct stream_part *part, const uint16_t *events, uint64_t time);
/* Visits cells with the ids that it keeps. */
void stream_reader_visit_ids(struct stream_reader *reader, cell_visitor *visit, void *context);
