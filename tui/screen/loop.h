/* The full-screen front end. */
#pragma once

#include "tui/run/run.h"

bool screen_loop(struct run *run, struct error *error);
