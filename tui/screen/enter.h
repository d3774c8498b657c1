/* Where Enter leads. It always leads somewhere. */
#pragma once

#include "tui/screen/screen.h"

/* Opens what is selected. Where its pane has nothing to open, it offers the questions. */
void enter_selected(struct screen *screen);
