/* Groups the selected samples by the query's keys. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

void rows_build(struct snapshot *snapshot, const struct selection *selection);
