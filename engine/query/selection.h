/* The part of the store that a query is about. */
#pragma once

#include "engine/query/query.h"

struct selection {
    struct profile *profile;
    const struct query *query;
    const struct slice *first, *end;
    uint64_t from, to;
};

/* Fills in the cell's subject. False when the query's filters leave the cell out. */
bool selection_admits(const struct selection *selection, const struct cell *cell,
                      struct subject *subject);
