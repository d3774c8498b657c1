/* The query that the command line describes. The screen and the reports both start from it. */
#pragma once

#include "tui/run/settings.h"

struct first_query {
    struct query query;
    struct key *field_keys; /* one for each of the source's fields */
    size_t field_count;
};

/*
 * Builds the query for this source. It fails when -s names an unknown key, or too many. Call
 * first_query_destroy() whether or not it succeeds.
 */
bool first_query_init(struct first_query *first_query, const struct options *options,
                      const struct source *source, struct error *error);
/* Frees the keys and lists that queries point to, so the engine must have been freed already. */
void first_query_destroy(struct first_query *first_query);
