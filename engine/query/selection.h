/* The part of the store that a query is about. */
#pragma once

#include "engine/query/answer.h"
#include "engine/query/resolved_cell.h"

struct selection {
    const struct profile *profile;
    const struct query *query;
    const struct slice *first, *end;
    uint64_t from, to;
    bool with_running;      /* cells with DETAIL_STATE for time on the CPU are selected too */
    bool depends_on_events; /* some are left out, or count for their callers */
    bool uses_digests;
    bool reads_kernel_lines;
    enum stack_view view;
    const struct field *syscall; /* the field that numbers system calls; or NULL */
    const struct query_input *input;
    struct waits *waits;                  /* see waits_open() */
    struct wants *wants, *baseline_wants; /* of `profile`, and of the input's baseline */
};

/*
 * Selects the query's span up to the time `end`. It takes whole slices only, up to the one that
 * holds `end`, and at least one unless the floor forbids. It is valid until the profile changes.
 */
struct selection selection_make(const struct profile *profile, const struct query *query,
                                uint64_t end);

/* It starts as zeroes. */
struct cell_cursor {
    const struct slice *slice;
    size_t index;
};

/*
 * Resolves the next cells that the filters admit, all of one slice, and returns how many there are;
 * 0 at the end.
 */
size_t selection_take(const struct selection *selection, struct cell_cursor *at,
                      struct resolved_cell batch[TABLE_BATCH]);

/* The same, one at a time. */
struct selection_walk {
    struct cell_cursor at;
    struct resolved_cell batch[TABLE_BATCH];
    size_t count, next;
};

/*
 * Gives the next cell that the filters admit, or returns false at the end. `walk` starts as zeroes.
 */
static inline bool selection_next(const struct selection *selection, struct selection_walk *walk,
                                  struct resolved_cell *resolved)
{
    if (walk->next == walk->count) {
        walk->count = selection_take(selection, &walk->at, walk->batch);
        walk->next = 0;
    }
    if (walk->count)
        *resolved = walk->batch[walk->next++];
    return walk->count;
}

#define FOR_EACH_SELECTED(resolved, selection)                                                     \
    struct selection_walk walk = {0};                                                              \
    for (struct resolved_cell resolved; selection_next(selection, &walk, &(resolved));)

/* Whether the frame's source lines have yet to be asked for, and may be. */
static inline bool selection_may_want_lines(const struct selection *selection,
                                            const struct frame *frame)
{
    return !frame->lines_asked && (frame->kind != CODE_KERNEL || selection->reads_kernel_lines);
}

/* The key's value. If that needs source lines, they are wanted. */
static inline struct value selection_value(const struct selection *selection, const struct key *key,
                                           const struct resolved_cell *resolved)
{
    if (key->needs_lines && selection_may_want_lines(selection, resolved->frame))
        wants_add_lines(selection->wants, selection->profile, resolved->frame_id);
    if (key->of_location) {
        int number = key->of_location(
            topology_location(selection->profile->source->topology, resolved->cell->cpu));
        return (struct value){.id = (uint64_t)number, .number = number};
    }

    if (key->of_wait &&
        (!key->field ||
         selection->profile->source->events[resolved->cell->event].detail == DETAIL_STATE))
        return key->of_wait(selection, resolved);
    return key->field ? field_value(selection->profile, key->field, resolved->cell)
                      : key->of(resolved);
}

/* Resolves a cell from outside the slices, and returns whether the filters admit it. */
bool selection_admits(const struct selection *selection, const struct cell *cell,
                      struct resolved_cell *resolved);
/* Whether the cell's present frame passes all filters of the query's focus. */
bool selection_in_focus(const struct selection *selection, const struct resolved_cell *resolved);
/* Applies only the filters by socket and node. */
bool selection_admits_cpu(const struct selection *selection, const struct resolved_cell *resolved);
