/* The names of the events that this machine offers. */
#pragma once

#include "engine/base/error.h"

/*
 * The names, in an array that frees them. Hardware events are listed only if they open. `failure`
 * is set when tracepoints are left out.
 */
GPtrArray *catalogue_list(struct error *failure);
/*
 * Sets an error about a name that is no event, with the nearest one as its remedy. Returns false.
 */
bool catalogue_reject(const char *name, struct error *error);
