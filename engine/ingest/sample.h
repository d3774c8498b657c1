/* The sample path. It takes no lock, formats nothing, and allocates only for what is new. */
#pragma once

#include "engine/ingest/ingest.h"

void sample_count(struct profile *profile, const struct sample_record *sample);
/* Fetches what counting up to TABLE_BATCH records will wait for. It changes no result. */
void sample_prefetch(struct profile *profile, const void *const *records, size_t count);
