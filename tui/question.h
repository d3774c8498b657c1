/* The query that the command line describes. The screen and the reports both start from it. */
#pragma once

#include "tui/options.h"

struct question {
    struct query query;
    struct key *field_keys; /* one for each of the source's fields */
    size_t field_count;
};

/* Call question_destroy() whether or not it succeeds, and not before the engine is freed. */
bool question_init(struct question *question, const struct options *options,
                   const struct source *source, struct error *error);
void question_destroy(struct question *question);
