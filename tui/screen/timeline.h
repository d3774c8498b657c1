#pragma once

#include "tui/screen/screen.h"

enum { TALL_TIMELINE = 4 };

/*
 * Draws the target's whole history with the shown range marked, or the progress of reading a file.
 * On one line the times stand at its ends; on more, the last is an axis. It notes where the columns
 * are, for the mouse.
 */
void timeline_draw(struct screen *screen, struct area area);
/* Shows the time of the column that was pressed, and begins a drag. False when it is elsewhere. */
bool timeline_press(struct screen *screen, int y, int x);
/* Ends a drag, if there is one, and shows all the time that it spans. */
void timeline_release(struct screen *screen, int x);
