/* The query that the command line describes. The screen and the reports both start from it. */
#pragma once

#include "tui/run/settings.h"

struct first_query {
    struct query query;
    struct key *field_keys; /* one for each of the source's fields */
    size_t field_count;
    struct time_range range;   /* of --time */
    const struct spike *spike; /* the source's, or NULL if it has none */
    GHashTable *added_keys;    /* by field, for those of events that were added since; or NULL */
};

/*
 * Builds the query for this source. It fails when -s names an unknown key, or too many, or
 * when a clock time cannot be placed. Call
 * first_query_destroy() whether or not it succeeds.
 */
bool first_query_init(struct first_query *first_query, const struct options *options,
                      const struct source *source, struct error *error);
/* The one key for a field of the run, which may be that of an event that was added. */
const struct key *first_query_key_for(struct first_query *first_query, const struct field *field);
/* Frees the keys and lists that queries point to, so the engine must have been freed already. */
void first_query_destroy(struct first_query *first_query);
