/*
 * Opens the events that follow threads on a process that they do not reach; see struct stray. What
 * it does until then is not seen, so this is done within a fraction of a millisecond, and tallied.
 */
#pragma once

#include "engine/capture/reader.h"

/* When the next pass should be, for the sake of a process that may be about to stray; or FOREVER.
 */
uint64_t strays_next_pass(const struct live *live);
/* Call it after each pass. False if the events do not run any more. */
bool strays_take_in(struct live *live, const struct cadence *cadence);
/* At the end of the run: tallies those that were never taken in. */
void strays_own_up(struct live *live);
