/* A snapshot's rows nested by its keys: each group is followed by what it holds, if it is open. */
#pragma once

#include "tui/table/listing.h"

/* One line: a row of the snapshot whose last key is that of the line's level. */
struct hierarchy_line {
    const struct snapshot *snapshot;
    size_t row;
    size_t level; /* from 0 */
    bool is_group, is_open;
};

struct hierarchy_request {
    struct listing_request listing; /* for the rows within each group, and the outermost */
    enum medium medium;
    /* Whether the group with this row id shows what it holds. With NULL, all do. */
    bool (*is_open)(void *context, uint64_t id);
    void *context;
};

struct hierarchy {
    size_t count;    /* of lines */
    uint64_t weight; /* of the innermost rows that a search matches */

    const struct snapshot *levels[MAX_KEYS];
    size_t level_count;
    struct column sorts[MAX_KEYS];
    GPtrArray *listings;
    GArray *stretches;
};

/* Lists the lines. It borrows the snapshot, which without subtotals is the only level. */
void hierarchy_init(struct hierarchy *hierarchy, const struct snapshot *snapshot,
                    const struct hierarchy_request *request);
/* Leaves it empty. All zeroes is empty too. */
void hierarchy_destroy(struct hierarchy *hierarchy);

/* The line at a position, which must be below the count. */
struct hierarchy_line hierarchy_line(const struct hierarchy *hierarchy, size_t position);
/* The position of the line at `level` that holds the one at `position`, or is that very line. */
size_t hierarchy_group_of(const struct hierarchy *hierarchy, size_t position, size_t level);
/* Sets the position of the line whose row has this id, if there is one. */
bool hierarchy_find(const struct hierarchy *hierarchy, uint64_t id, size_t *position);

/* Turns a table's columns for people into a hierarchy's: its figures, and last one for all keys. */
void hierarchy_lay_out(struct columns *columns, const struct query *query);
/* Whether a column of figures has a value at the level of this snapshot. */
bool hierarchy_has_figure(const struct column *column, const struct snapshot *level,
                          enum medium medium);
/* The value of the line's own key, with the name beside it if it is a number. The caller frees it.
 */
char *hierarchy_name(const struct hierarchy_line *line);
