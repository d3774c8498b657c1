/*
 * Watches over hardware counters, which can open and then deliver nothing, or have to take turns.
 */
#pragma once

#include "engine/capture/capture.h"

/*
 * Whether the default event has run for a while on hardware. The caller knows that it gave nothing.
 */
bool counters_default_has_run(const struct capture *capture);
/* Adds a note if some event is on a counter only part of the time. */
bool counters_note_multiplexing(const struct capture *capture, GByteArray *notes);
