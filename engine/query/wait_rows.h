/* What rows of waits have beside their figures. */
#pragma once

#include "engine/query/snapshot.h"

struct grouping;

/* The threads that one row has as its waiters, or as its wakers. */
struct row_threads {
    size_t count;
    bool differ_in_name, differ_in_pool;
    struct value heaviest; /* its number is 0 for what is no thread, such as [timer] */
    uint64_t heaviest_weight;
};

struct wait_row {
    uint64_t idle; /* of its weight */
    /* The rest is only for a query that lists waits. */
    struct row_threads waiters, wakers;
    bool is_deadlocked;     /* the heaviest of each is then one of the deadlock */
    bool is_waker_followed; /* the heaviest is in the target */
};

enum { HOT_FUNCTIONS = 3 };

struct wait_rows {
    struct wait_row *rows;
    size_t count;
    /* Only for a query that lists waits, and of all that passes its filters: */
    uint64_t idle;                             /* whether or not it is hidden */
    uint64_t running;                          /* the time on a CPU */
    struct text *hot_functions[HOT_FUNCTIONS]; /* the heaviest in that time, and then NULL */
};

/* Gives the grouping's snapshot its `waits`, if the query asks for them. It has all its rows. */
void wait_rows_build(struct grouping *grouping);
/* It accepts NULL, and any thread may call it. */
void wait_rows_free(struct wait_rows *waits);
