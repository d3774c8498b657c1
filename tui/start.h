/* Sets a run up, hands it to a front end, and takes it down again. */
#pragma once

#include "tui/run/settings.h"

/*
 * Does the whole run, and returns once all output is written. False, with an error, when the run
 * failed or could not start.
 */
bool run_viewer(const struct options *options, struct error *error);
