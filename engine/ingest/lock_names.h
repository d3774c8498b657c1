/* Gives a lock the name of the variable that it is in, once the loader has found that. */
#pragma once

#include "engine/ingest/objects.h"

/*
 * Has the name looked up, if the lock's process has mapped a file that could hold it. When the name
 * comes it replaces the address, also in what has been counted already.
 */
void lock_look_up(struct ingest *ingest, const struct object *lock);
