/* The full-screen front end. */
#pragma once

#include "tui/run/run.h"

/*
 * Takes over the terminal until the user quits or --duration ends, and then waits for any saves. It
 * fails if the terminal cannot be used, a range is not in the file, or the last save failed.
 */
bool screen_loop(struct run *run, struct error *error);
