/* The help on the keys, for the screen and the manual page. It is made from the table of actions.
 */
#pragma once

#include "tui/screen/screen.h"

/* Takes one line of the help. A heading has a NULL label. */
typedef void help_line_taker(void *context, const char *label, const char *text);

/*
 * Gives the lines in order, grouped by task. With a `screen`, the keys of its view come first, and
 * only the views that it offers are named; with NULL, all are.
 */
void help_list_keys(struct screen *screen, help_line_taker *take, void *context);
