/* The menu of what can be asked of the selected row's process. It takes all keys while open. */
#pragma once

#include "tui/screen/screen.h"

/* Opens it for the selected row. */
void menu_open(struct screen *screen, int unused);
/* Closes it, if it is open. */
void menu_close(struct screen *screen);
/* Moves in the open menu, or asks a question. Any other key closes it. */
void menu_take_key(struct screen *screen, int key);
/* Draws the open menu at the bottom of `area`. Only its entries answer clicks afterwards. */
void menu_draw(struct screen *screen, struct area area);
