/* The kernel's tracepoints, from tracefs, whether or not that is mounted. */
#pragma once

#include "engine/events/wish.h"

/* Adds "subsystem:name" for each tracepoint that matches the globs. False when tracefs cannot be
 * read. */
bool tracepoints_list(const char *subsystem, const char *name, GPtrArray *names,
                      struct error *error);
/* `name` is one that was listed. */
void tracepoints_add(struct wishes *wishes, const char *name);
