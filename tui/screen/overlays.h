/* Boxes of text over the screen: the help, the header's notes, and a row's whole names. */
#pragma once

#include "tui/screen/screen.h"

enum overlay_id { OVERLAY_HELP, OVERLAY_NOTES, OVERLAY_ROW, OVERLAY_EVENT };

/* Opens the overlay with this enum overlay_id at its top, in place of any other. */
void overlay_open(struct screen *screen, int overlay);
/* Scrolls down by `lines`, or up if that is negative. Drawing keeps it within the text. */
void overlay_scroll(struct screen *screen, long lines);
/* Draws the overlay, which must be open, in the middle of the screen. */
void overlay_draw(struct screen *screen);
