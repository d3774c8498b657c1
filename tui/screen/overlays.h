/* Boxes of text over the screen: the help, the header's notes, and a row's whole names. */
#pragma once

#include "tui/screen/screen.h"

enum overlay_id { OVERLAY_HELP, OVERLAY_NOTES, OVERLAY_ROW, OVERLAY_EVENT };

void overlay_open(struct screen *screen, int overlay);
void overlay_scroll(struct screen *screen, long lines);
void overlay_draw(struct screen *screen);
