/*
 * Opens the events that follow threads on a process that they do not reach; see struct stray. What
 * it does until then is not seen, so this is done within a fraction of a millisecond, and tallied.
 */
#pragma once

#include "engine/capture/reader.h"

/* It starts as zeroes. */
struct strays {
    size_t added_threads; /* since all events were last opened anew for their sake */
};

/* When the next pass should be, for the sake of a process that may be about to stray; or FOREVER.
 */
uint64_t strays_next_pass(const struct reader *reader);
/* Call it after each pass. False if the events do not run any more. */
bool strays_attach(struct strays *strays, struct reader *reader);
/* At the end of the run: tallies those that the events were never opened on. */
void strays_report_rest(struct reader *reader);
