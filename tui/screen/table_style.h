/* The width and the look of the table's cells. */
#pragma once

#include "tui/screen/canvas.h"
#include "tui/table/listing.h"

enum { COLUMN_GAP = 2 };

/* Leaves out the columns that can be spared, until the names have enough of `width`. */
void cells_drop_columns(struct columns *columns, int width);
/* Shares `room` among the columns, to suit the rows from position `from` up to `to`. `names` keeps
 * the widest that each key's name has been. */
void cells_fit(const struct columns *columns, struct listing *listing, size_t from, size_t to,
               int room, int names[MAX_KEYS], int widths[]);
void cell_draw(struct pen *pen, const struct column *column, const struct snapshot *snapshot,
               size_t row, int width);
