/* A cell counts the samples that agree in every respect. */
#pragma once

#include "engine/base/table.h"

/* The first two words are the key. The widths allow more of each than memory would. */
struct cell {
    union {
        struct {
            uint64_t task : 26, cpu : 13;
            uint64_t detail : 25; /* what it means depends on the event */
            uint64_t frame : 27, callers : 27, event : 10;
            uint64_t samples : 40;
            uint64_t peak : 24; /* see cell_peak() */
        };
        uint64_t
            words[3]; /* written whole, since reading a word that was written in parts stalls */
    };
    uint64_t weight;
};

#define CELL_SAMPLES ((UINT64_C(1) << 40) - 1)
#define CELL_KEY_SIZE (2 * sizeof(uint64_t))

/* Where a sample was taken. */
struct spot {
    uint32_t frame, callers;
};

static inline struct cell cell_make(uint32_t task, unsigned cpu, unsigned event, struct spot spot,
                                    uint32_t detail)
{
    return (struct cell){
        .words = {task | (uint64_t)(cpu & 0x1fff) << 26 | (uint64_t)detail << 39,
                  spot.frame | (uint64_t)spot.callers << 27 | (uint64_t)event << 54}};
}

/* Adds up cells with equal keys, a batch at a time so that their waits for memory overlap. */
struct cell_sums {
    struct table table;
    struct cell pending[TABLE_BATCH];
    size_t pending_count;
};

void cells_init(struct cell_sums *sums);
void cells_destroy(struct cell_sums *sums);
void cells_flush(struct cell_sums *sums);
/* Returns the sums, in order of first appearance, and starts afresh. Free them with g_free(). */
struct cell *cells_take(struct cell_sums *sums, size_t *count);

/* The same without a copy, when few or no more sums will follow. */
struct cell *cells_finish(struct cell_sums *sums, size_t *count);
/* Adds `others` to `cells`, which it takes over and in which no two keys are equal. */
struct cell *cells_join(struct cell *cells, size_t *count, const struct cell *others,
                        size_t other_count);

static inline bool cells_are_empty(const struct cell_sums *sums)
{
    return !sums->table.count && !sums->pending_count;
}

static inline void cells_add(struct cell_sums *sums, struct cell cell, uint64_t samples,
                             uint64_t weight)
{
    struct cell *pending = &sums->pending[sums->pending_count++];
    pending->words[0] = cell.words[0];
    pending->words[1] = cell.words[1];
    pending->words[2] = (cell.words[2] & ~CELL_SAMPLES) | (samples & CELL_SAMPLES);
    pending->weight = weight;
    table_prefetch_slot(&sums->table, pending, CELL_KEY_SIZE);
    if (sums->pending_count == TABLE_BATCH)
        cells_flush(sums);
}
