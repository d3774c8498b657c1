/* What the profile takes of the memory for its history, and how much it may. */
#pragma once

#include "engine/store/profile.h"

/* In the answer to a query, with the front end's listing of it. */
#define BYTES_PER_ROW ((size_t)200)

/*
 * What one more of each takes. A frame has lines too, or a request to the loader on its way. A
 * task can become a row, for which the room that is kept for answers is not quite enough.
 */
#define BYTES_PER_STACK (sizeof(struct stack) + TABLE_OVERHEAD)
#define BYTES_PER_FRAME (sizeof(struct frame) + TABLE_OVERHEAD + 2 * sizeof(struct frame_line))
#define BYTES_PER_TASK (sizeof(struct task) + TABLE_OVERHEAD + BYTES_PER_ROW / 2)
#define BYTES_PER_OPEN_CELL (sizeof(struct cell) + TABLE_OVERHEAD)
#define BYTES_PER_MODULE ((size_t)512)

/* The tables of stacks, frames and tasks never take more. That is what keeps ids within a cell. */
#define LARGEST_TABLES ((size_t)1024 << 20)

/* Thinning adds at most one stand-in for each entry before the next sweep. */
static_assert(2 * LARGEST_TABLES / BYTES_PER_STACK <= UINT64_C(1) << CELL_STACK_BITS, "stacks");
static_assert(4 * LARGEST_TABLES / BYTES_PER_FRAME <= UINT64_C(1) << CELL_FRAME_BITS, "frames");
static_assert(3 * LARGEST_TABLES / BYTES_PER_TASK <= UINT64_C(1) << CELL_TASK_BITS, "tasks");

/* The bytes that cells and tables may take together. */
size_t footprint_limit(const struct profile *profile);
/* The part of them that the tables may take. */
size_t footprint_table_limit(const struct profile *profile);
/* The bytes that the answer to a query may take beside them. */
size_t footprint_answer_limit(const struct profile *profile);
/* What the tables take now, with their names and with what waits to be swept. */
size_t footprint_of_tables(const struct profile *profile);

/* A file that brings its own names holds on to the ids of its frames, so none goes or counts. */
static inline bool footprint_has_frames(const struct profile *profile)
{
    return !profile->source->fill;
}

/* The bytes of a frame and its lines, with its share of the texts that it holds. */
size_t footprint_of_frame(const struct frame *frame);
/* The bytes of a task, with its share of the texts that it holds. */
size_t footprint_of_task(const struct task *task);
/* Counts the names anew after a sweep, which left `modules` for the sake of their frames alone. */
void footprint_recount(struct profile *profile, size_t modules);
