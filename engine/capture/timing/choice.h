/*
 * Chooses between a timer and the events that write a record for each occurrence. Those cost the
 * target more and tell less, so a note says why they were taken.
 */
#pragma once

#include "engine/capture/timing/timer.h"
#include "engine/events/event_spec.h"

/* Each is the option that needs single occurrences, such as "--record"; or NULL. */
struct timing_limits {
    const char *for_switches, *for_syscalls;
};

/*
 * Returns a timer for as much of `wanted` as can be timed, or NULL. If it times system calls, the
 * last two of `specs` must be SYSCALL_EVENTS, and are marked. Any thread may call it.
 */
struct timer *timing_choose(struct timer_request wanted, const struct timing_limits *limits,
                            const struct target *target, struct event_specs *specs,
                            GByteArray *notes);

/* Both accept NULL. */
bool timer_has_waits(const struct timer *timer);
bool timer_has_syscalls(const struct timer *timer);
