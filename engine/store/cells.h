/* A cell counts the samples that agree in every respect. */
#pragma once

#include <assert.h>

#include "engine/base/number.h"
#include "engine/base/table.h"
#include "engine/model/kinds.h"
#include "engine/model/record.h"

/* The widths of the fields of a cell's key, which fill two words. */
enum {
    CELL_TASK_BITS = 24,
    CELL_CPU_BITS = 13,
    CELL_DETAIL_BITS = 27,
    CELL_FRAME_BITS = 27,
    CELL_STACK_BITS = 27,
    CELL_EVENT_BITS = 10,
};

/*
 * A cell's `count` is its number of samples. If its top bit is set, it has a shorter number of
 * samples and above that the longest of their latencies, as the leading bits of a float.
 */
enum { CELL_SHORT_COUNT_BITS = 39, CELL_PEAK_BITS = 24 };

#define CELL_HAS_PEAK (UINT64_C(1) << (CELL_SHORT_COUNT_BITS + CELL_PEAK_BITS))
#define CELL_MOST_SAMPLES (CELL_HAS_PEAK - 1)
#define LOW_BITS(count) ((UINT64_C(1) << (count)) - 1)

struct cell {
    union {
        struct {
            uint64_t task : CELL_TASK_BITS, cpu : CELL_CPU_BITS;
            uint64_t detail : CELL_DETAIL_BITS; /* what it means depends on the event */
            uint64_t frame : CELL_FRAME_BITS, callers : CELL_STACK_BITS, event : CELL_EVENT_BITS;
        };
        uint64_t key[2]; /* written whole, since reading a word that was written in parts stalls */
    };
    uint64_t count; /* see cell_samples() */
    uint64_t weight;
};

#define CELL_KEY_SIZE offsetof(struct cell, count)

static_assert(CELL_KEY_SIZE == 2 * sizeof(uint64_t), "the key's fields fill two words");
static_assert(MAX_EVENTS - 1 <= LOW_BITS(CELL_EVENT_BITS), "every event's number fits");
static_assert(CPU_UNKNOWN == LOW_BITS(CELL_CPU_BITS), "the last number is for an unknown CPU");

/* Where a sample was taken. */
struct callchain {
    uint32_t frame, callers;
};

/* A cell without samples. A CPU whose number does not fit counts as unknown; ids must fit. */
static inline struct cell cell_make(uint32_t task, unsigned cpu, unsigned event,
                                    struct callchain callchain, uint32_t detail)
{
    assert(task <= LOW_BITS(CELL_TASK_BITS) && detail <= LOW_BITS(CELL_DETAIL_BITS));
    assert(callchain.frame <= LOW_BITS(CELL_FRAME_BITS) &&
           callchain.callers <= LOW_BITS(CELL_STACK_BITS));
    assert(event <= LOW_BITS(CELL_EVENT_BITS));
    uint64_t who = task | (uint64_t)MIN(cpu, CPU_UNKNOWN) << CELL_TASK_BITS |
                   (uint64_t)detail << (CELL_TASK_BITS + CELL_CPU_BITS);
    uint64_t where = callchain.frame | (uint64_t)callchain.callers << CELL_FRAME_BITS |
                     (uint64_t)event << (CELL_FRAME_BITS + CELL_STACK_BITS);
    return (struct cell){.key = {who, where}};
}

/* Gives the cell the key of `other`, and leaves it its sums. Returns whether that is a change. */
static inline bool cell_rekey(struct cell *cell, struct cell other)
{
    bool changes = cell->key[0] != other.key[0] || cell->key[1] != other.key[1];
    cell->key[0] = other.key[0];
    cell->key[1] = other.key[1];
    return changes;
}

/* How many samples the cell counts, without the peak that may share their word. */
static inline uint64_t cell_samples(const struct cell *cell)
{
    return cell->count & CELL_HAS_PEAK ? cell->count & LOW_BITS(CELL_SHORT_COUNT_BITS)
                                       : cell->count;
}

/* The leading bits of the longest latency, or 0. */
static inline uint32_t cell_peak_bits(const struct cell *cell)
{
    return cell->count & CELL_HAS_PEAK
               ? (uint32_t)(cell->count >> CELL_SHORT_COUNT_BITS & LOW_BITS(CELL_PEAK_BITS))
               : 0;
}

/* A cell's `count`. The number of samples comes first: a peak that leaves it no room is dropped. */
static inline uint64_t cell_count_of(uint64_t samples, uint32_t peak_bits)
{
    if (!peak_bits || samples > LOW_BITS(CELL_SHORT_COUNT_BITS))
        return MIN(samples, CELL_MOST_SAMPLES);
    assert(peak_bits <= LOW_BITS(CELL_PEAK_BITS));
    return CELL_HAS_PEAK | (uint64_t)peak_bits << CELL_SHORT_COUNT_BITS | samples;
}

/*
 * Adds up cells with equal keys, a batch at a time so that their waits for memory overlap. Sums
 * never wrap: samples stop at CELL_MOST_SAMPLES (2^63 - 1), and weights at UINT64_MAX.
 */
struct cell_sums {
    struct table table;
    struct cell pending[TABLE_BATCH];
    size_t pending_count;
};

/* Starts with no sums. */
void cells_init(struct cell_sums *sums);
/* Drops the sums that were not taken. */
void cells_destroy(struct cell_sums *sums);
/* Adds the pending cells to the table, so that it is complete. */
void cells_flush(struct cell_sums *sums);
/* Returns the sums, in order of first appearance, and starts afresh. Free them with g_free(). */
struct cell *cells_take(struct cell_sums *sums, size_t *count);

/* The same without a copy, when few or no more sums will follow. */
struct cell *cells_finish(struct cell_sums *sums, size_t *count);
/*
 * Adds `others` to `cells`, which it takes over and in which no two keys are equal. Returns the
 * sums, and sets `count` to their number.
 */
struct cell *cells_join(struct cell *cells, size_t *count, const struct cell *others,
                        size_t other_count);
/*
 * Takes over `cells`, and adds up in place those with equal keys. Returns the sums, which may have
 * moved, and updates `count`.
 */
struct cell *cells_unify(struct cell *cells, size_t *count);
/* The reverse of cells_finish(): takes over `cells`, in which no two keys are equal. */
void cells_resume(struct cell_sums *sums, struct cell *cells, size_t count);

/* Whether nothing has been added since the sums were last taken. */
static inline bool cells_are_empty(const struct cell_sums *sums)
{
    return !sums->table.count && !sums->pending_count;
}

/*
 * Adds samples and their weight under the key of `cell`, whose peak counts too and whose own sums
 * do not.
 */
static inline void cells_add(struct cell_sums *sums, struct cell cell, uint64_t samples,
                             uint64_t weight)
{
    assert(sums->pending_count < TABLE_BATCH);
    struct cell *pending = &sums->pending[sums->pending_count++];
    pending->key[0] = cell.key[0];
    pending->key[1] = cell.key[1];
    pending->count = cell_count_of(samples, cell_peak_bits(&cell));
    pending->weight = weight;
    table_prefetch_slot(&sums->table, pending, CELL_KEY_SIZE);
    if (sums->pending_count == TABLE_BATCH)
        cells_flush(sums);
}
