/* The flight recorder: no screen, and a snapshot around each trigger and on SIGUSR1. */
#pragma once

#include "tui/run/run.h"

bool flight_prepare(const struct options *options, struct error *error);
bool flight_loop(struct run *run, struct error *error);
