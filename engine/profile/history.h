/*
 * Keeps the sample store within its memory: old slices merge, the older the longer, and then thin.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { PINS = 4 };

struct retention {
    size_t budget;         /* bytes; 0 keeps every detail and no more slices than it must */
    uint64_t recent;       /* slices this young stay apart, so that a sliding window stays exact */
    uint64_t pinned[PINS]; /* times that stay boundaries, because a front end is looking there */
};

struct profile;

void history_trim(struct profile *profile);
