/* The kernel's tracepoints, from tracefs, whether or not that is mounted. */
#pragma once

#include "engine/events/event_spec.h"

/* Adds "subsystem:name" for each tracepoint that matches the globs. False when tracefs cannot be
 * read. */
bool tracepoints_list(const char *subsystem, const char *name, GPtrArray *names,
                      struct error *error);
/* `name` is one that was listed or defined. The spec is valid until the next is added. */
struct event_spec *tracepoints_add(struct event_specs *specs, const char *name);
/* A descriptor for adding lines to dynamic_events, or -1 with errno. */
int tracepoints_open_definitions(void);
