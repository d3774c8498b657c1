/* The list of single events, the newest on top. */
#pragma once

#include "tui/screen/views.h"

extern const struct pane events_pane;
