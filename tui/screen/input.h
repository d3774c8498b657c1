/* Sends each key and click to whatever it is meant for. */
#pragma once

#include "tui/screen/screen.h"

/* Acts on the keys and mouse events that have come, and returns whether there were any. Each means
 * what it does on the screen that it follows, so the rest wait while an answer is awaited. */
bool input_take(struct screen *screen);

/* Acts on a byte or an ncurses key code. No answer may be awaited. */
void input_key(struct screen *screen, int key);
/* Acts on a click at that line and column of what was last laid out. No answer may be awaited. */
void input_click(struct screen *screen, int y, int x);
