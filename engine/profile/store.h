/*
 * The sample store: counts by time slice, task, stack, CPU and event. Every view and report is a
 * query on it. Its times count from the start of the run.
 */
#pragma once

#include "engine/base/table.h"
#include "engine/record.h"

/* The first two words are the key. The widths allow more of each than memory would. */
struct cell {
    uint64_t task : 26, cpu : 13;
    uint64_t detail : 25; /* what it means depends on the event */
    uint64_t frame : 27, callers : 27, event : 10;
    uint64_t samples : 40;
    uint64_t peak : 24; /* see cell_peak() */
    uint64_t weight;
};

#define CELL_KEY_SIZE (2 * sizeof(uint64_t))

/* Where a sample was taken. */
struct spot {
    uint32_t frame, callers;
};

static inline struct cell cell_make(uint32_t task, unsigned cpu, unsigned event, struct spot spot,
                                    uint32_t detail)
{
    return (struct cell){task & 0x3ffffff,
                         cpu & 0x1fff,
                         detail & 0x1ffffff,
                         spot.frame & 0x7ffffff,
                         spot.callers & 0x7ffffff,
                         event & 0x3ff,
                         0,
                         0,
                         0};
}

/* What a slice counts beside its cells. Slices merge by adding them up. */
enum tally {
    TALLY_LOST,          /* samples */
    TALLY_LOST_TRACKING, /* records of mappings and tasks */
    TALLY_THROTTLES,
    TALLY_BRIEF_THREADS, /* that ended before their first sampling period did */
    TALLY_THINNED,
    TALLY_STACKS,   /* samples that came with one */
    TALLY_ACTIVITY, /* for the timeline: nanoseconds on a CPU, or else occurrences */
    TALLIES,
};

struct slice {
    uint64_t start, end;
    uint64_t tallies[TALLIES];
    struct cell *cells; /* in order of first appearance */
    size_t cell_count;
    struct load *loads; /* by CPU number */
    size_t load_count;
};

struct store {
    GArray *slices;    /* sealed, oldest first, with no gaps */
    struct slice open; /* its cells are in `cells` */
    struct table cells;
    size_t bytes; /* of the sealed slices */
};

void store_init(struct store *store);
void store_destroy(struct store *store);

void store_add_load(struct store *store, size_t cpu, const struct load *load);
void store_seal(struct store *store, uint64_t end);
/* Gives a sealed slice the cells of a table, and empties that. */
void store_replace_cells(struct store *store, struct slice *slice, struct table *cells);
void slice_clear(void *slice);
/* Makes one slice of the one at `index` and the next. */
void store_merge(struct store *store, size_t index);

void load_add(struct load *sum, const struct load *load);
/* Adds `count` loads to an array that grows to hold them. */
void loads_add(struct load **sums, size_t *sum_count, const struct load *loads, size_t count);

static inline uint64_t load_total(const struct load *load)
{
    return load->user + load->kernel + load->idle + load->stolen;
}

static inline void cells_add(struct table *cells, struct cell key, uint64_t samples,
                             uint64_t weight)
{
    struct cell *sum = table_entry(cells, &key, CELL_KEY_SIZE);
    sum->samples = (sum->samples + samples) & 0xffffffffff;
    if (key.peak > sum->peak)
        sum->peak = key.peak;
    sum->weight += weight;
}

static inline struct slice *store_slice(const struct store *store, size_t index)
{
    return &g_array_index(store->slices, struct slice, index);
}
