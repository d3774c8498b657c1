/* What answers tell of bytes that are still held, beyond their weight. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

/* Adds a cell of such an event to its row's ages, and to the snapshot's kinds of page. */
void held_count(const struct selection *selection, const struct resolved_cell *resolved,
                struct snapshot *snapshot, size_t row);
/* Says how the events that the snapshot has are to be read. */
void held_add_notes(struct snapshot *snapshot);
