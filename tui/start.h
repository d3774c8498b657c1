/* Sets a run up, hands it to a front end, and takes it down again. */
#pragma once

#include "tui/run/settings.h"

/* False when the run failed or could not start. */
bool run_viewer(const struct options *options, struct error *error);
