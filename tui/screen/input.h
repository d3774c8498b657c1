/* Sends each key and click to whatever it is meant for. */
#pragma once

#include "tui/screen/screen.h"

/* A byte, or an ncurses key code. */
void input_key(struct screen *screen, int key);
void input_click(struct screen *screen, int y, int x);
