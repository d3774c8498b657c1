/* Probes on functions. Each becomes a tracepoint that lasts as long as the specs do. */
#pragma once

#include "engine/base/error.h"
#include "engine/events/target_files.h"

enum { MOST_PROBE_SITES = 4096 }; /* of one event */

/*
 * `kind` is uprobe, uretprobe, kprobe or kretprobe, and `place` what follows it and a colon.
 * A uretprobe is placed on the function's exits. The kernel's own kind would replace the return
 * address, which kills a program that throws an exception, moves its stack or switches fibers.
 * The event gets `filter`, which may be NULL, if it has all the arguments that that names.
 */
bool probes_add(struct event_specs *specs, const char *kind, const char *place, const char *filter,
                struct error *error);

/* What static probes share with these. */

/* As target_files_find(), but NULL where there is none. */
GPtrArray *probes_find_files(const struct event_specs *specs, const char *name,
                             struct error *error);
/* Returns the name of a new tracepoint, for definitions_add() to give sites; or NULL. */
const char *probes_begin_tracepoint(struct event_specs *specs, struct error *error);
/* What to say of a probe in a file that the target does not use, or NULL. The specs own it. */
const char *probes_unused_caveat(struct event_specs *specs, const char *name, const char *path);
