/* Shows where the cursor is in a list that is longer than the screen. */
#pragma once

#include "tui/screen/screen.h"

/*
 * Draws a scroll bar over the last column of `area`, and the cursor's line as "12/345" at the end
 * of `titles`, if that has room. A list that fits gets neither.
 */
void list_draw_position(const struct place *place, size_t count, struct area area,
                        struct pen titles);
