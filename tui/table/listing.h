/* The rows of a snapshot that are to be shown, in order. */
#pragma once

#include "tui/table/columns.h"

/* Zeroes mean: every row, heaviest first. */
struct listing_request {
    size_t event;
    const struct column *sort; /* figures fall and keys rise */
    bool reversed;
    const char *search;
    bool keeps_ties_steady; /* light rows that show the same share go by name, and so stay put */
    double percent_limit;
    uint64_t row_limit;    /* keeps the heaviest, whatever the order */
    bool sampled_only;     /* leaves out rows that only other events have */
    const uint32_t *among; /* the only rows to consider, */
    size_t among_count;    /* unless `among` is NULL */
    bool hides_empty;      /* the same, even where rows have a thread's times */
};

struct listing {
    const struct snapshot *snapshot;
    struct listing_entry *entries;
    size_t count;
    uint64_t weight;   /* of all the rows listed */
    uint64_t heaviest; /* the weight of one of them */

    size_t event;
    const struct column *by_name;
    bool reversed, has_steady_ties, is_by_change;
    size_t sorted_from, sorted_to;
};

enum { KEPT_PLACES = 128 };

/* The first rows of an earlier listing, in their order. All zeroes is none. */
struct listing_places {
    uint64_t ids[KEPT_PLACES];
    size_t count;
};

/* Chooses the rows, and sorts none yet. It borrows the snapshot and the request's column. */
void listing_init(struct listing *listing, const struct snapshot *snapshot,
                  const struct listing_request *request);
/*
 * Whether one of the row's values holds `search`. `misses` starts as zeroes, and spares work in
 * further calls with the same snapshot and search.
 */
bool listing_matches(const struct snapshot *snapshot, size_t row, const char *search,
                     uint64_t misses[MAX_KEYS]);
/* Frees the entries and leaves the listing empty. All zeroes is an empty listing too. */
void listing_destroy(struct listing *listing);

/*
 * Puts the positions from `from` up to `to` in their final order. Sorting is lazy, because a screen
 * shows a few dozen of what may be 100,000 rows.
 */
void listing_sort(struct listing *listing, size_t from, size_t to);
/*
 * The snapshot's row at a position, which must be below the count. It sorts as far as it needs to.
 */
size_t listing_row(struct listing *listing, size_t position);
/*
 * Leaves light rows where `places` has them, among those that show the same share, and then updates
 * `places`. Rows that swap with the noise of sampling are hard to read and fill a slow link. It
 * does nothing to a listing that is not by weight with `keeps_ties_steady`.
 */
void listing_keep_places(struct listing *listing, struct listing_places *places);
/* Lists these rows of the snapshot in this order, in place of the present ones. */
void listing_set_order(struct listing *listing, const uint32_t *rows, size_t count);
/* Sets the position of the row with `id`, if it is listed. */
bool listing_find(const struct listing *listing, uint64_t id, size_t *position);
