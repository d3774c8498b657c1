#pragma once

#include "tui/screen/screen.h"

/* The last line: the search being typed, a message, or the most useful keys. */
void footer_draw(struct screen *screen, struct pen pen);
