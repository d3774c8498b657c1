/* The flight recorder: no screen, and a saved profile around each trigger and on SIGUSR1. */
#pragma once

#include "tui/run/run.h"

/* Makes the folder of -o, and fails if it cannot be written in. Call it before the run starts. */
bool flight_prepare(const struct options *options, struct error *error);
/*
 * Watches the run until it ends, and prints the path of each file that it saves. It fails if any
 * could not be saved or printed.
 */
bool flight_loop(struct run *run, struct error *error);
