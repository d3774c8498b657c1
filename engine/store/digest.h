/*
 * On a large machine most cells differ only in thread and CPU, and a sliding window goes over each
 * slice many times. A view that tells neither apart reads a digest of the slice instead.
 */
#pragma once

#include "engine/query/selection.h"

/* Has the selection use digests where they pay, and frees those that it has left behind. */
void digests_prepare(struct selection *selection);
