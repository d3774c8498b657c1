/*
 * Reads many rings as one, in time order, without copying: a record stays in its ring until its
 * turn has come and it has been used.
 */
#pragma once

#include "engine/capture/decode.h"
#include "engine/capture/ring.h"

/* Uses one record. `raw` is NULL when a corrupt stretch of the ring was dropped. */
typedef void merge_visitor(void *context, const struct perf_event_header *raw, int cpu);

/*
 * Visits the records from before `horizon`, a time that has already passed. Whatever caused such a
 * record, a mapping made on another CPU say, was written earlier still, so it comes first.
 * Returns whether a ring was so full that the kernel may have dropped records.
 */
bool merge_rings(struct ring *rings, size_t count, struct decoder *decoder, uint64_t horizon,
                 merge_visitor *visit, void *context);
