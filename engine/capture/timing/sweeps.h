/*
 * Turns what a timer's sweep writes into records, and holds them until the merge of the rings has
 * reached their time.
 */
#pragma once

#include "engine/capture/timing/timer.h"
#include "engine/model/record.h"

struct sweeps;

struct sweeps *sweeps_new(void);
/* Accepts NULL. */
void sweeps_free(struct sweeps *sweeps);

/*
 * Takes in a sweep's output. A sweep for the end of a slice runs a little after that `cut`. What
 * was true by then is dated just before it, and the rest keeps its own time, as everything does if
 * `cut` is FOREVER.
 */
void sweeps_add(struct sweeps *sweeps, const GByteArray *output, uint16_t topic, uint64_t cut);
/* The oldest record from before `horizon`, for the caller to free with g_free(); or NULL. */
struct sample_record *sweeps_take(struct sweeps *sweeps, uint64_t horizon);
