/* The log has each sample by itself. It is never thinned, but handed on a part at a time. */
#pragma once

#include "engine/ingest/ingest.h"

/* Whether a part is ready to be handed on. Both are false without a log. */
bool log_has_part(const struct profile *profile);
/* Whether the memory for the history is used up, so that no more samples may be added. */
bool log_is_full(const struct profile *profile);
/* Whether it has a sample from before this time of the run. There must be a log. */
bool log_began_before(const struct profile *profile, uint64_t time);
/* Has the part's frames named, and makes sure that there is a slice to ask about. */
void log_prepare_part(struct ingest *ingest);
/* Empties the log once it has been copied, and frees what only its samples needed. */
void log_clear(struct ingest *ingest);
