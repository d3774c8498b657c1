/* Cells as the columns of a stream. Their ids are the stream's numbers. */
#pragma once

#include "engine/model/source.h"
#include "engine/store/cell_detail.h"
#include "stream.pb-c.h"

/*
 * Sorts the cells, and appends a Stream__Cells for each of their events to `messages`. What is to
 * be freed with g_free() afterwards is appended to `memory`.
 */
void stream_cells_pack(const struct source *source, struct cell *cells, size_t count, uint64_t age,
                       GPtrArray *messages, GPtrArray *memory);

/* One cell, with nothing checked. */
struct stream_cell {
    uint64_t task, cpu, frame, callers, detail, samples, weight;
    struct cell_facts facts;
};

/* There are as many as the message has tasks. */
struct stream_cell stream_cells_at(const Stream__Cells *message, size_t index);
