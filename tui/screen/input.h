/* Sends each key and click to whatever it is meant for. */
#pragma once

#include "tui/screen/screen.h"

/* Acts on the keys and mouse events that have come, and returns whether there were any. Each means
 * what it does on the screen that it follows, so the rest wait while an answer is awaited. */
bool input_take(struct screen *screen);

/* Neither of these may be called while an answer is awaited. */
/* A byte, or an ncurses key code. */
void input_key(struct screen *screen, int key);
void input_click(struct screen *screen, int y, int x);
