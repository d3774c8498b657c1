/*
 * The names that CPU vendors give their events, from libpfm4. The library is large, so each call
 * loads it and unloads it again. Only one thread may call at a time.
 */
#pragma once

#include "engine/base/error.h"
#include "engine/model/attr.h"

enum vendor_result { VENDOR_FOUND, VENDOR_UNKNOWN, VENDOR_REFUSED };

/*
 * Makes `attr` the event that is spelt EVENT:UMASK or event.umask, in any case. VENDOR_REFUSED
 * is for a known event with a wrong or missing unit mask, and only that sets the error.
 */
enum vendor_result vendor_encode(const char *name, struct perf_event_attr *attr,
                                 struct error *error);
/* Adds the events of this machine's cores as event.umask. Returns why there are none, or NULL. */
const char *vendor_list(GPtrArray *names);
/* Whether it is spelt as only vendors' events are. */
bool vendor_is_likely(const char *name);
