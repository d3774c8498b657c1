#pragma once

#include "tui/screen/screen.h"

/* Draws at the top of `area`, and takes off the lines that it used. */
void header_draw(struct screen *screen, struct area *area);
