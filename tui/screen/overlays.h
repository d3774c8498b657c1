/* Boxes of text over the screen: the help, and the explanation of the header's notes. */
#pragma once

#include "tui/screen/screen.h"

/* A page is a GArray of paragraphs. */
struct overlay {
    const char *title;
    void (*compose)(struct screen *screen, GArray *page);
};

extern const struct overlay help_overlay, notes_overlay;

void overlay_open(struct screen *screen, const struct overlay *overlay);
void overlay_scroll(struct screen *screen, long lines);
void overlay_draw(struct screen *screen);
