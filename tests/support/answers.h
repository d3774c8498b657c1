/* Snapshots as text, so that a test compares a whole answer and a failure shows all of it. */
#pragma once

#include "engine/query/snapshot.h"

/* A query of rows by keys whose names are separated by commas. They may be fields of `source`. */
struct query query_by(const struct source *source, const char *keys);
/* A query of the calls between functions. */
struct query query_of_calls(size_t event);

/* The row's values, joined by spaces. The caller frees it. */
char *row_label(const struct snapshot *snapshot, size_t row);
/* The row with that label. Without one, the test fails. */
size_t row_named(const struct snapshot *snapshot, const char *label);

/* The rest last until the test ends. Their lines are sorted. */

/* "LABEL: SAMPLES WEIGHT" for each row that has samples or weight of the event. */
const char *rows_text(const struct snapshot *snapshot, size_t event);
/* "OUTER;INNER WEIGHT" for each stack in an answer to query_of_calls(). */
const char *stacks_text(const struct snapshot *snapshot);
/* The notes' texts. */
const char *notes_text(const struct snapshot *snapshot);
/* Sorts and frees the lines, and ends each with a newline. */
const char *sorted_lines(GPtrArray *lines);
