/* One function, with its callers above and its callees below. Enter walks to either. */
#pragma once

#include "tui/screen/views.h"

extern const struct pane callers_pane;

/* Opens the selected function. */
void callers_open(struct screen *screen, int unused);
