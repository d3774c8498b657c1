/* One function's samples by instruction: a snapshot whose rows are instructions, in their order. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

/*
 * Fills in a snapshot of SHAPE_CODE, and adds the function to the selection's wants. There are no
 * rows until the query's input has that function disassembled.
 */
void annotation_build(struct snapshot *snapshot, const struct selection *selection);
