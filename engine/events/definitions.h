/*
 * Probes that are defined in tracefs. Unlike an event of the uprobe or kprobe PMU, such a probe can
 * be inherited by new threads and can have many sites. It would also outlive viewer, so a small
 * process waits for viewer's end, however that comes, and then removes the definitions.
 */
#pragma once

#include <linux/perf_event.h>

#include "engine/base/error.h"

struct definitions;

/* Also removes what a viewer left that was killed together with its waiting process. */
struct definitions *definitions_new(struct error *error);
/* Removes the definitions. Their events must be closed. Accepts NULL. */
void definitions_free(struct definitions *definitions);

/* Begins a tracepoint and returns its "subsystem:name", which is valid until the next is begun. */
const char *definitions_begin(struct definitions *definitions);
/* Adds a site, "PLACE [ARGUMENT...]", to that tracepoint. False with errno when it is refused. */
bool definitions_add(struct definitions *definitions, bool is_return, const char *site);
/*
 * Keeps a tracepoint registered for as long as it is defined. Closing its last event otherwise
 * takes the kernel a tenth of a second, in which no other can be opened or closed.
 */
void definitions_keep_ready(struct definitions *definitions, const struct perf_event_attr *attr);
