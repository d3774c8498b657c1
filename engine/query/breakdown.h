/* What one row is made of: its callers, threads, lines and so on, from one pass over the cells. */
#pragma once

#include "engine/query/snapshot.h"

struct selection;

enum breakdown_by { BY_CALLER, BY_CALLEE, BY_LINE, BY_FUNCTION, BY_THREAD, BY_PROCESS, BREAKDOWNS };

enum { MAX_SHARES = 32 };

struct share {
    struct value value;
    uint64_t weight;
    enum code_kind kind;
};

struct shares {
    struct share at[MAX_SHARES];
    size_t count; /* of `at` */
    size_t found; /* with those that had no room there */
};

/*
 * It is of the query's event, and of the samples in the query's focus. For a function or a line,
 * those are the ones that have it anywhere on their stack, unless the query has `no_totals`. With
 * `no_lines`, no lines are read for it, and it has only those that were known.
 */
struct breakdown {
    uint64_t weight, weight_with_stacks;
    struct shares by[BREAKDOWNS]; /* the heaviest first */
    struct shares stack;          /* the commonest one, from the focus outwards */
    struct shares wakers_stack;   /* for a row of waits: the commonest that ended them */
    uint64_t wakers_weight;       /* of all such stacks */
    bool lacks_lines;             /* some have not been looked for */
    bool lacks_kernel_lines;      /* and the kernel's may not be */
    bool awaits_lines;            /* some are being looked for from now */
    /* Each is NULL unless it is known, and the same for all of the samples. */
    struct text *library_path, *cgroup;
    struct text *source_path; /* of the heaviest line, or NULL */
};

/* Fills in a snapshot of SHAPE_BREAKDOWN. */
void breakdown_build(struct snapshot *snapshot, const struct selection *selection);
/* It accepts NULL, and any thread may call it. */
void breakdown_free(struct breakdown *breakdown);
