/* The columns of the Waits view. Four names and four figures must fit in 80 columns. */
#pragma once

#include "tui/table/columns.h"

/* Below this width, figures are brief and columns are one space apart. */
enum { ROOMY_WAITS = 110 };

/* Keeps those of the usual columns that the view has room for, and adds the time. */
void wait_columns_choose(struct columns *columns, const struct snapshot *snapshot, int width);
