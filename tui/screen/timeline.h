#pragma once

#include "tui/screen/screen.h"

/* The target's load over time, and the machine's beside it. */
void timeline_draw(struct screen *screen, struct pen pen);
/*
 * A click shows one column's time, and a drag all that it spans. False when the press is elsewhere.
 */
bool timeline_press(struct screen *screen, int y, int x);
void timeline_release(struct screen *screen, int x);
