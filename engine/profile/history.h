/* Keeps the sample store within its memory by merging slices, the more the older they are. */
#pragma once

#include "engine/profile/store.h"

struct retention {
    size_t budget;      /* bytes */
    uint64_t recent;    /* slices this young merge last, so that a sliding window stays exact */
    uint64_t pinned[2]; /* times that stay boundaries, because a front end is looking there */
};

void history_trim(struct store *store, const struct retention *retention);
