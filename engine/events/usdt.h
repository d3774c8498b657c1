/* Static probes, which a program's author has placed. Each becomes a tracepoint, as probes.h says.
 */
#pragma once

#include "engine/base/error.h"
#include "engine/events/event_spec.h"

/*
 * Adds an event for each probe that `place` names: FILE:PROVIDER:NAME or FILE:NAME, with globs in
 * the last two. `filter` is as for probes_add().
 */
bool usdt_add(struct event_specs *specs, const char *place, const char *filter,
              struct error *error);
/*
 * The sorted names, as -e takes them, of the probes that `place` names, which may be a FILE alone.
 * With NULL, those in all the files that the target uses. NULL if there is no such file.
 */
GPtrArray *usdt_list(struct event_specs *specs, const char *place, struct error *error);
