/* From a sample's addresses to interned frames and stacks. */
#pragma once

#include "engine/ingest/ingest.h"

/* The sample's own frame and, if it has a stack that is wanted, its callers. It never fails. */
struct callchain trace_intern(struct ingest *ingest, const struct thread *thread,
                              const struct sample_record *sample);
/* Fetches the frames that samples were taken in. A thread may be NULL. */
void trace_prefetch(struct ingest *ingest, const struct sample_record *const *samples,
                    const struct thread *const *threads, size_t count);

/* A frame that says why there is no stack. */
struct callchain trace_intern_label(struct profile *profile, enum stack_label label);
