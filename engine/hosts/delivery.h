/* What the reader thread hands to the aggregation thread about a host, in a RECORD_PART. */
#pragma once

#include "engine/formats/stream_read.h"
#include "engine/hosts/event_map.h"

/* The aggregation thread's side of one host. */
struct inbox {
    struct stream_reader *reader; /* or NULL */
    uint64_t serial;              /* of the reader's connection */
    /* The reader thread looks at these. */
    atomic_size_t bytes;           /* of deliveries that have been made and not yet freed */
    atomic_uint_least64_t refused; /* the serial of a connection that has sent too much */
};

struct delivery {
    struct inbox *inbox;
    struct stream_origin origin;
    /* Either a part, */
    struct stream_part part;
    struct event_map events;
    uint64_t end;       /* of its interval in this run; or 0 */
    bool tells_refusal; /* its answer's is to be a note */
    /* or else news of the host, as in struct host_state. */
    struct error trouble; /* its message is empty if there is none */
    uint64_t missed;
};

/* Returns a copy, which has taken over the part. */
struct delivery *delivery_new(const struct delivery *contents);
void delivery_free(struct delivery *delivery);
/* The `apply_part` of a source. */
void delivery_apply(const struct source *source, struct ingest *ingest, void *pointer);
