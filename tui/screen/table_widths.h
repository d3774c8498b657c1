/* Which of a table's columns the screen has room for, and how wide each is. */
#pragma once

#include "tui/table/listing.h"

enum { COLUMN_GAP = 2 };

/*
 * Leaves out the columns that can be spared, until the keys have enough of `width`. Those that rows
 * may be sorted by stay: the shares of `event`, and its column titled `sort`, which may be NULL.
 */
void table_drop_spare_columns(struct columns *columns, int width, size_t event, const char *sort);
/*
 * Shares `room` among the columns, to suit the rows from position `from` up to `to`. `names` keeps
 * the widest that each key's name has been.
 */
void table_fit_columns(const struct columns *columns, struct listing *listing, size_t from,
                       size_t to, int room, int names[MAX_KEYS], int widths[]);
