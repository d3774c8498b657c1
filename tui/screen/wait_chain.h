/* Where the keys lead from a row of the Waits view: to its waker, and to the stacks of both. */
#pragma once

#include "tui/screen/screen.h"

/* What Enter would do on the selected row, in a few words. Free it with g_free(). */
char *wait_chain_describe_enter(struct screen *screen);
/* Follows the waker, or else goes to what explains the row best. */
void wait_chain_enter(struct screen *screen);

/* These show a flame graph of the row's waits, and one of the wake-ups that ended them. */
void wait_chain_show_stacks(struct screen *screen, int unused);
void wait_chain_show_wakers_stacks(struct screen *screen, int unused);
/* Shows the hot code of the thread that is being followed, or else of the row's. */
void wait_chain_show_code(struct screen *screen, int unused);

/* The number of the thread that the place is about, if the user has followed a waker; or 0. */
int64_t wait_chain_followed(const struct screen *screen);
