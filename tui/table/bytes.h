/* Which numbers are bytes. Tracepoints do not say, so it goes by the kernel's habits of naming. */
#pragma once

#include "engine/model/source.h"

/* Whether the field is bytes in each of the source's events that has it. `field` may be NULL. */
bool field_is_bytes(const struct field *field, const struct source *source);
/* Whether the event's weight is bytes. */
bool event_weighs_bytes(const struct event_kind *kind);
