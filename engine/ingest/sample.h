/* The sample path. It takes no lock, formats nothing, and allocates only for what is new. */
#pragma once

#include "engine/ingest/ingest.h"

/* Adds the sample to its cell in the open slice, and to the log and the latest events. */
void sample_count(struct ingest *ingest, const struct sample_record *sample);
/* The task to count a sample of the thread under, which is a stand-in if tasks are ignored. */
uint32_t sample_task(struct ingest *ingest, struct thread *thread, uint64_t time);
/* As trace_intern(), but a stand-in if code is ignored. Then `user` is left as it is. */
struct callchain sample_callchain(struct ingest *ingest, const struct thread *thread,
                                  const struct sample_record *sample, struct trace *user);
/* Fetches what counting up to TABLE_BATCH records will wait for. It changes no result. */
void sample_prefetch(struct ingest *ingest, const void *const *records, size_t count);
