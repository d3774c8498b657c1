/* A thread that is already asleep writes no record, so its state and stack come from /proc. */
#pragma once

#include "engine/model/batch.h"

/* Adds what the thread's switch would have written. */
void sleeper_scan(GByteArray *batch, struct record head, bool with_stack);
/*
 * Appends the stack's memory to a sample that ends with its registers, in a buffer of
 * RECORD_MAX_SIZE. It can block. False, with nothing added, if the thread is not asleep there.
 */
bool sleeper_add_copy(struct sample_record *sample);
