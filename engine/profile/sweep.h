/* Frees the tasks, stacks, modules and details that nothing refers to any more. */
#pragma once

#include "engine/profile/profile.h"

/* Call it between slices. It does so only when their number has grown by half. */
void sweep_if_due(struct profile *profile);
