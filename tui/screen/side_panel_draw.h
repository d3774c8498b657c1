/* How the side panel looks. */
#pragma once

#include "tui/screen/screen.h"

/* Draws the panel in `area`, which may be empty. The pane must have been drawn first. */
void side_panel_draw(struct screen *screen, struct area area);
