/* The I/O view: system calls by process, object and call. It is a table with a layout of its own.
 */
#pragma once

#include "tui/screen/screen.h"
#include "tui/table/columns.h"

/* Gives the query the view's keys, if the run has them. */
void io_view_choose_keys(const struct screen *screen, struct query *query);
/* Whether the table is this view, or a list of calls that has its columns. */
bool io_view_lays_out(struct screen *screen);
/* Keeps those columns that are worth their room in `width`, and makes them narrow. */
void io_view_lay_out(struct columns *columns, const struct screen *screen, int width);
/* Opens the calls that the row's process has made on the row's object. */
void io_view_enter(struct screen *screen, size_t row);
