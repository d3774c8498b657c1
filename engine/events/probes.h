/* Probes on functions. Each becomes a tracepoint that lasts as long as the specs do. */
#pragma once

#include "engine/events/event_spec.h"

/*
 * `kind` is uprobe, uretprobe, kprobe or kretprobe, and `place` what follows it and a colon.
 * A uretprobe is placed on the function's exits. The kernel's own kind would replace the return
 * address, which kills a program that throws an exception, moves its stack or switches fibers.
 */
bool probes_add(struct event_specs *specs, const char *kind, const char *place,
                struct error *error);
