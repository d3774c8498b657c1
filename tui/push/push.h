/* The front end of --push: no screen, and the profile of each interval sent to Pyroscope. */
#pragma once

#include "tui/push/http.h"
#include "tui/run/run.h"

/*
 * Watches the run until it ends, and then gives the server a few seconds to take what is left. It
 * fails if no event can be pushed, or if the server took none of the profiles.
 */
bool push_loop(struct run *run, struct http *http, struct error *error);
