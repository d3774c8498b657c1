/* The columns that say who a row's process is, when it ran, and what it uses. */
#pragma once

#include "tui/table/columns.h"

/* What stands for each part of the time axis in a life's bar. */
enum { LIFE_OUTSIDE = '.', LIFE_AMONG_OTHERS = '=', LIFE_ALONE = '#' };

/* Adds those that apply to columns that have their keys already. */
void process_columns_add(struct columns *columns, const struct layout_request *request);
/* Whether the column holds command lines. */
bool column_is_command(const struct column *column);
/* Whether it holds what is read only for rows that are shown or asked for. */
bool column_is_from_proc(const struct column *column);

/* In a process tree: the share of a process and all its descendants. */
double figures_subtree_percent(struct figures figures);
/*
 * The row's life on the snapshot's range, in `width` characters, at most 63. It is alone where the
 * whole target kept no more than one CPU busy.
 */
struct number_text life_bar(const struct snapshot *snapshot, size_t row, int width);
