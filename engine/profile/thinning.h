/* Makes a slice smaller by forgetting detail about its lightest cells. Every event's total stays
 * exact. */
#pragma once

#include "engine/profile/profile.h"

void thin_slice(struct profile *profile, size_t index, size_t most_cells);
