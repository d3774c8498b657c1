/* The fields of the events that are shown, as keys. They include those of added events. */
#pragma once

#include "tui/screen/screen.h"

/* The field after `key` among those of the present topic's events, in a circle; or NULL if none. */
const struct key *fields_next_key(const struct screen *screen, const struct key *key);
/* The first field that the shown event has and that no place has narrowed to; or NULL. */
const struct key *fields_first_open_key(const struct screen *screen);
/* Whether the shown event is of system calls whose objects are known. */
bool fields_have_call_objects(const struct screen *screen);
/* The number of a raw system call, and its object or else its first argument. NULL while the run
 * has had none. */
const struct key *fields_syscall_key(const struct screen *screen);
const struct key *fields_object_key(const struct screen *screen);
