/* Finds the names of this machine's devices, as samples mention them. */
#pragma once

#include "engine/model/kinds.h"
#include "engine/model/record.h"

/* Reads sysfs for each device of the sample that has no name yet. Call it before it is sent. */
void devices_name(const struct kinds *kinds, const struct sample_record *sample);
