/* Turns what the kernel says of an object into its name. */
#pragma once

#include "engine/base/text.h"
#include "engine/model/timing.h"

/*
 * The name of a described object, of which the whole must be there. `pid` is that of its record.
 * NULL if the description is malformed.
 */
struct text *object_name(const struct object_description *description, int32_t pid);
