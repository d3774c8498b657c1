/* Decides which hits of a user probe's sites are occurrences of its event; see enum hit_kind. */
#pragma once

#include "engine/model/open_calls.h"

/* `calls` is this function's own state. The sample is a user probe's, and is offered only once. */
bool hit_is_occurrence(struct open_calls *calls, const struct sample_record *sample);
