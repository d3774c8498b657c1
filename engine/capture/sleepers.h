/* A thread that is already asleep writes no record, so its state and stack come from /proc. */
#pragma once

#include "engine/model/batch.h"

/* Adds what the thread's switch would have written. */
void sleeper_scan(GByteArray *batch, struct record head, bool with_stack);
