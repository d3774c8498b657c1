/* The query that the command line describes. The screen and the reports both start from it. */
#pragma once

#include "tui/run/settings.h"

struct first_query {
    struct query query;
    struct key *field_keys; /* one for each of the source's fields */
    size_t field_count;
};

/* Call first_query_destroy() whether or not it succeeds, and not before the engine is freed. */
bool first_query_init(struct first_query *first_query, const struct options *options,
                      const struct source *source, struct error *error);
void first_query_destroy(struct first_query *first_query);
