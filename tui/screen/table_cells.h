/* How one value of a table looks on the screen: a number, a name or a small chart. */
#pragma once

#include "tui/screen/canvas.h"
#include "tui/table/columns.h"

/* Draws the column's value for one of the snapshot's rows, in `width` columns. */
void table_draw_cell(struct pen *pen, const struct column *column, const struct snapshot *snapshot,
                     size_t row, int width);
