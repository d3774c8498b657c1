/* Every reason to open the events anew in mid-run. */
#pragma once

#include "engine/capture/reader.h"

/* Returns false if the events do not run any more. */
bool retune(struct live *live, const struct cadence *cadence, bool request_changed,
            bool was_plugged);
