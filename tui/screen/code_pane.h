/* The pane that shows one function's instructions. */
#pragma once

#include "tui/screen/views.h"

extern const struct pane code_pane;

/* Opens the heaviest function of what is selected. */
void code_open(struct screen *screen, int unused);
/* Goes to the hottest instruction, or from one to the next hottest. */
void code_go_to_hottest(struct screen *screen, int unused);
