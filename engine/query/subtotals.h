/* The level above a snapshot's rows in a hierarchy: the same samples without the last key. */
#pragma once

#include "engine/query/snapshot.h"

struct subtotals {
    struct snapshot *groups; /* it has subtotals of its own, until one key is left */
    /* The rows in group G are those in `members` from starts[G] up to starts[G + 1]. */
    uint32_t *members, *starts;
};

/* Whether the snapshot is due subtotals. If so, sets `query` to what answers them. */
bool subtotals_query(const struct snapshot *snapshot, struct query *query);
/* Gives the snapshot its subtotals. It takes over `groups`, the answer to that query. */
void subtotals_attach(struct snapshot *snapshot, struct snapshot *groups);
/* It accepts NULL. */
void subtotals_free(struct subtotals *subtotals);
