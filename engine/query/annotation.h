/* One function's samples by instruction: a snapshot whose rows are instructions, in their order. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

void annotation_build(struct snapshot *snapshot, const struct selection *selection);
