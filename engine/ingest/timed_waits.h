/*
 * The part of the event "off-cpu" that counts the kernel's sums. The kernel times only the waits.
 * The rest of a thread's time is time that it ran, so its states add up to the time on the clock.
 */
#pragma once

#include "engine/ingest/stays.h"

/* Takes in waits that have ended, or what a sweep found. */
void timed_waits_hear(const struct tracker *tracker, struct thread *thread,
                      const struct timing *timing);
/* Follows the thread by its sums from `time` on. */
void timed_waits_start(const struct tracker *tracker, struct thread *thread, uint64_t time);
/* Charges a thread that is followed so up to the end of the slice. */
void timed_waits_end_slice(const struct tracker *tracker, struct thread *thread, uint64_t time);
/* Charges it up to `time`, and follows it no more. At a gap, the sums on their way may be lost. */
void timed_waits_stop(const struct tracker *tracker, struct thread *thread, uint64_t time,
                      bool is_gap);
