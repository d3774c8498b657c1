/* Lays out the columns of the screen and of every tabular report, and gives their values. */
#pragma once

#include "tui/table/figures.h"

enum { MAX_COLUMNS = 64, MAX_EVENT_COLUMNS = 12 };

struct columns {
    struct column at[MAX_COLUMNS];
    size_t count;
};

/* Replaces `columns` with those that apply to the request, in the order in which they are shown. */
void columns_lay_out(struct columns *columns, const struct layout_request *request);

/*
 * The column that rows go by until the user chooses: Change with a baseline, what the query says,
 * Total where Self would not tell rows apart, and otherwise Self. Self also stands in for one that
 * is not among `columns`.
 */
const struct column *columns_default_sort(const struct columns *columns,
                                          const struct snapshot *snapshot, size_t event);

/* What stands above a column. That is its title, unless the baseline is not an earlier time. */
const char *column_heading(const struct column *column, const struct snapshot *snapshot);
/* The number that a column has in a row, for sorting and for charts. */
double column_number(const struct column *column, const struct snapshot *snapshot, size_t row);
/*
 * Whether the column has text in this row. A column of numbers does where the number is not known.
 */
bool column_has_name(const struct column *column, const struct snapshot *snapshot, size_t row);
/* The text of a key's column in a row, or "". The snapshot owns it. */
const char *column_name(const struct column *column, const struct snapshot *snapshot, size_t row);
/* The text of any column; it may point into `room`. */
const char *column_text(const struct column *column, const struct snapshot *snapshot, size_t row,
                        struct number_text *room);
/* The exact value of a numeric column, for programs. */
struct number_text column_datum(const struct column *column, const struct snapshot *snapshot,
                                size_t row);
