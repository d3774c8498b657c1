/* The header's line of views. */
#pragma once

#include "tui/screen/screen.h"

/*
 * Draws the tabs, which answer clicks. Rather than lose their brief names too, the last few go to
 * the end of `below`, and take their room from it.
 */
void tabs_draw(struct screen *screen, struct pen pen, struct pen *below);
