/* The query that the command line describes. The screen and the reports both start from it. */
#pragma once

#include "tui/options.h"

/* Call question_destroy() whether or not it succeeds, and not before the engine is freed. */
bool question_init(struct query *query, const struct options *options, struct error *error);
void question_destroy(struct query *query);
