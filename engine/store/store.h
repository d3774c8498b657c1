/*
 * The sample store: counts by time slice, task, stack, CPU and event. Every view and report is a
 * query on it. Its times count from the start of the run.
 */
#pragma once

#include "engine/model/machine_state.h"
#include "engine/model/tally.h"
#include "engine/store/cells.h"

struct slice {
    uint64_t start, end;
    uint64_t tallies[TALLIES];
    struct cell *cells; /* in order of first appearance */
    size_t cell_count;
    struct load *loads; /* by CPU number */
    size_t load_count;
    struct machine_state machine;
    struct overhead overhead;
    struct digest {
        struct cell *cells; /* NULL when there is none, or it was no smaller */
        size_t count;       /* 0 until one is tried */
    } digest;
};

/* What history.c and its helpers remember from one call to the next. It starts as zeroes. */
struct history_state {
    size_t sweep_at;          /* bytes of the tables at which they are swept next */
    size_t most_open_cells;   /* at which the open slice is thinned */
    size_t name_bytes;        /* that the tables held after the last sweep, */
    size_t all_text_bytes;    /* text_total_bytes() then, */
    size_t others_left;       /* and the number of modules and details */
    uint64_t swept_at;        /* when that was */
    size_t untrimmed_bytes;   /* of cells, sealed since the heap was last trimmed */
    uint64_t trimmed_at;      /* and when that was */
    size_t tables_before_log; /* their bytes when the log was last emptied */
    uint64_t checked_until;   /* in a file that seals its slices itself */
    unsigned thinning_steps;  /* that the last whole slice took */
};

struct store {
    GArray *slices;    /* sealed, oldest first, with no gaps */
    struct slice open; /* its cells are in `cells`, except after store_pause() */
    struct cell_sums cells;
    struct history_state history;
    size_t bytes;    /* of the slices, without `cells` and the digests */
    bool holds_back; /* sealing leaves the cells open, which spares merging them later */
};

/* Starts with no sealed slice, and an open one from the time 0. */
void store_init(struct store *store);
/* Frees every slice. */
void store_destroy(struct store *store);

/* Adds to the load of one CPU in the open slice. */
void store_add_load(struct store *store, size_t cpu, const struct load *load);
/*
 * Ends the open slice at `end`, appends it to the sealed ones, and opens the next there. The store
 * must not be paused. Pointers to slices become invalid.
 */
void store_seal(struct store *store, uint64_t end);

/* Gives the last slice all the cells that were held back. There must be a sealed slice. */
void store_release(struct store *store);
/* Gives the open slice its cells as an array like any other's, to be changed there. */
void store_pause(struct store *store);
/* Ends the pause, so that samples can be added again. */
void store_resume(struct store *store);
/* After keys in the slice were changed, adds up the cells that have become equal. */
void store_unify(struct store *store, struct slice *slice);
/* Adds cells to a sealed slice, or to the open one of a paused store. */
void store_add_cells(struct store *store, struct slice *slice, const struct cell *cells,
                     size_t count);
/* Takes all of an event's cells out of a sealed slice, and puts these, whose keys differ, in. */
void store_replace_event(struct store *store, struct slice *slice, unsigned event,
                         const struct cell *cells, size_t count);
struct event_kind;
/* Makes one slice of all that end by `time`, and drops its cells but for those of held bytes. */
void store_forget(struct store *store, uint64_t time, const struct event_kind *events);
/* Frees the cells, loads and digest of a struct slice, but not the slice itself. */
void slice_clear(void *slice);
/* Frees the digest, if there is one. Whoever changes the slice's cells must call this. */
void slice_drop_digest(struct slice *slice);
/* Makes one slice of the one at `index` and the next. All sums stay exact. */
void store_merge(struct store *store, size_t index);

/* Adds `count` loads to an array that grows to hold them. */
void loads_add(struct load **sums, size_t *sum_count, const struct load *loads, size_t count);

/*
 * The sealed slice at `index`, oldest first. The index after the last gives the end of the array.
 */
static inline struct slice *store_slice(const struct store *store, size_t index)
{
    assert(index <= store->slices->len);
    return &g_array_index(store->slices, struct slice, index);
}

/* The sealed slices, and at the index after them the open one. */
static inline struct slice *store_slice_or_open(struct store *store, size_t index)
{
    return index < store->slices->len ? store_slice(store, index) : &store->open;
}
