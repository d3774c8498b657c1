/* Answers a query. It reads the profile and changes nothing in it. */
#pragma once

#include "engine/query/snapshot.h"
#include "engine/query/wants.h"

/* What a query is answered from. */
struct query_input {
    const struct profile *profile;
    const struct profile *baseline;  /* from a file, or NULL */
    const struct event_ring *events; /* the profile's, or the client's copy; may be NULL */
    struct code *code;               /* the function that the client has disassembled, or NULL */
    uint64_t refreshed;              /* the end of a query that gives none */
};

struct query_wants {
    struct wants of_profile, of_baseline;
};

/* Returns a snapshot, which the caller frees, and adds to `wants`. The profile must have a slice.
 */
struct snapshot *query_answer(const struct query *query, const struct query_input *input,
                              struct query_wants *wants);
/* The slices whose digests would make the answer quicker. False if it has no use for any. */
bool query_wants_digests(const struct query *query, const struct query_input *input, size_t *first,
                         size_t *end);
