#pragma once

#include "tui/screen/screen.h"

/* The target's load over time, and the machine's beside it. */
void timeline_draw(struct screen *screen, struct pen pen);
