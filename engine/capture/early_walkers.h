/* Loading a walker takes tens of milliseconds, in which samples would have only native frames. */
#pragma once

#include "engine/capture/capture.h"

/*
 * Loads the walkers for the programs that the request names, by their file names. Returns whether
 * there is any. Others are loaded once they are found, which is also when a refusal is explained.
 */
bool early_walkers_load(const struct capture_request *request, const struct target *target);
