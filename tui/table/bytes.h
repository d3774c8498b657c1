/* Which numbers are bytes. Tracepoints do not say, so it goes by the kernel's habits of naming. */
#pragma once

#include "engine/query/snapshot.h"

/* Whether the field is bytes in each of the source's events that has it. `field` may be NULL. */
bool field_is_bytes(const struct field *field, const struct source *source);
/* Whether the event's weight is bytes. */
bool event_weighs_bytes(const struct event_kind *kind);
/* What an event that holds bytes comes to, as "12 MB: 10 MB heap, 2 MB file". Free it with
 * g_free(). */
char *describe_held(const struct snapshot *snapshot, size_t event);
