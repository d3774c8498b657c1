/* The front end without a screen: one report of the whole run, or one for each interval. */
#pragma once

#include "engine/base/output.h"
#include "tui/run/run.h"

/* Whether the options ask for a report even on a terminal. */
bool report_is_wanted(const struct options *options);
/* Keeps no more history than the reports will use. */
void report_adjust_settings(const struct options *options, struct engine_settings *settings);
/*
 * Writes reports to `output` until the run or the range ends, and publishes them. The caller closes
 * the output. A reader that has gone away is no failure.
 */
bool report_loop(struct run *run, struct output *output, struct error *error);
