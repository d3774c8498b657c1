/* The flame graph. It grows upwards from the callers or, inverted, hangs down from the leaves. */
#pragma once

#include "tui/screen/views.h"

extern const struct pane flame_pane;
