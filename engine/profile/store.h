/*
 * The sample store: counts by time slice, task, stack, CPU and event. Every view and report is a
 * query on it. Its times count from the start of the run.
 */
#pragma once

#include "engine/profile/cells.h"
#include "engine/record.h"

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
    struct digest {
        struct cell *cells; /* NULL when there is none, or it was no smaller */
        size_t count;       /* 0 until one is tried */
    } digest;
};

struct store {
    GArray *slices;    /* sealed, oldest first, with no gaps */
    struct slice open; /* its cells are in `cells` */
    struct cell_sums cells;
    size_t bytes;    /* of the sealed slices */
    bool holds_back; /* sealing leaves the cells open, which spares merging them later */
};

void store_init(struct store *store);
void store_destroy(struct store *store);

void store_add_load(struct store *store, size_t cpu, const struct load *load);
void store_seal(struct store *store, uint64_t end);

/* Gives the last slice all the cells that were held back. */
void store_release(struct store *store);
/* Gives a sealed slice other cells, and empties `cells`. */
void store_replace_cells(struct store *store, struct slice *slice, struct cell_sums *cells);
void slice_clear(void *slice);
void slice_drop_digest(struct slice *slice);
/* Makes one slice of the one at `index` and the next. */
void store_merge(struct store *store, size_t index);

void load_add(struct load *sum, const struct load *load);
/* Adds `count` loads to an array that grows to hold them. */
void loads_add(struct load **sums, size_t *sum_count, const struct load *loads, size_t count);

static inline uint64_t load_total(const struct load *load)
{
    return load->user + load->kernel + load->idle + load->stolen;
}

static inline struct slice *store_slice(const struct store *store, size_t index)
{
    return &g_array_index(store->slices, struct slice, index);
}
