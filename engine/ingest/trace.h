/*
 * From a sample's addresses to interned frames and stacks, in three steps. Each takes what the one
 * before it gives, and none goes back.
 *
 * 1. Unwind: the kernel's chain, and the user frames with their stack pointers.
 * 2. Splice: one list of frames from those parts, with every edit (splice.h).
 * 3. Intern: an id for each frame of the list, and one for its stack.
 */
#pragma once

#include "engine/ingest/ingest.h"

/*
 * The sample's own frame and, if it has a stack that is wanted, its callers. It never fails: a
 * stack that cannot be followed to its end is marked as cut. With callers it also sets `user`,
 * unless that is NULL, to the stack's user part, whose addresses hold until the next call.
 */
struct callchain trace_intern(struct ingest *ingest, const struct thread *thread,
                              const struct sample_record *sample, struct trace *user);
/* Fetches the frames that samples were taken in. A thread may be NULL. */
void trace_prefetch(struct ingest *ingest, const struct sample_record *const *samples,
                    const struct thread *const *threads, size_t count);
/*
 * Fetches the parts of a lent copy that unwinding is likely to read: its innermost frames, and
 * those where the thread's last stack had frames.
 */
void trace_prefetch_copy(struct ingest *ingest, const struct sample_record *sample);

/* A frame that says why there is no stack. */
struct callchain trace_intern_label(struct profile *profile, enum stack_label label);
