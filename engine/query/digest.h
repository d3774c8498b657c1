/*
 * On a large machine most cells differ only in thread and CPU, and a sliding window goes over each
 * slice many times. A view that tells neither apart reads a digest of the slice instead.
 */
#pragma once

#include "engine/query/selection.h"

/* Makes the digests that are worth it and has the selection use them. Frees those that it has
 * passed. */
void digests_prepare(struct selection *selection);
