/* The flame graph. It grows upwards from the callers or, inverted, hangs down from the leaves. */
#pragma once

#include "tui/screen/views.h"

extern const struct pane flame_pane;

/* Whether the place is an inverted flame graph that neither zooms nor searches. */
bool flame_can_omit_narrow_calls(const struct place *place);
