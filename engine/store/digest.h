/*
 * On a large machine most cells differ only in thread and CPU, and a sliding window goes over each
 * slice many times. A view that tells neither apart reads a digest of the slice instead.
 */
#pragma once

#include "engine/store/profile.h"

/* Gives the slices from `first` up to `end` digests where they pay, and frees those of earlier
 * ones. */
void digests_prepare(struct profile *profile, size_t first, size_t end);
