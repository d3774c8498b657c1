/* Finds or makes the snapshot's row for a resolved cell. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

struct grouping {
    struct snapshot *snapshot;
    const struct selection *selection;
    size_t capacity;
    struct table ids; /* a row's id, to its index + 1 */
    bool has_labels;  /* some key is a number with a name beside it, which can change */
    bool has_inlined;
    GHashTable *by_name;      /* a row's names without its library, to its index + 1; or NULL */
    uint32_t *row_of_frame;   /* index + 1, when all keys are of code */
    uint64_t thinned_samples; /* whose paths the tree had no room for */
};

/* Starts on a snapshot without rows. It borrows both arguments until grouping_finish(). */
void grouping_init(struct grouping *grouping, struct snapshot *snapshot,
                   const struct selection *selection);
/* Goes on with the same rows for other samples. */
void grouping_select(struct grouping *grouping, const struct selection *selection);
/* From now on, a resolved cell joins a row that differs only in its library. */
void grouping_ignore_libraries(struct grouping *grouping);
/* Divides `before` among the rows that were joined in that way, by their own weights. */
void grouping_share_baseline(struct grouping *grouping);
/* Frees the grouping, and gives the snapshot references to the texts that it had only borrowed. */
void grouping_finish(struct grouping *grouping);
/* As grouping_row(), without its cache by frame. */
size_t grouping_look_up(struct grouping *grouping, const struct resolved_cell *resolved);

/* As grouping_row() for up to TABLE_BATCH cells at once, which is far quicker among many rows. */
void grouping_rows(struct grouping *grouping, const struct resolved_cell *batch, size_t count,
                   uint32_t *rows);

/*
 * Returns the index of the row that the cell belongs to. Making a new row moves the snapshot's
 * arrays, so no pointer into them may be kept across this call.
 */
static inline size_t grouping_row(struct grouping *grouping, const struct resolved_cell *resolved)
{
    if (!grouping->row_of_frame || !resolved->frame_id || resolved->level)
        return grouping_look_up(grouping, resolved);
    uint32_t *known = &grouping->row_of_frame[resolved->frame_id];
    if (!*known)
        *known = (uint32_t)grouping_look_up(grouping, resolved) + 1;
    return *known - 1;
}

/* How many functions the resolved cell's frame stands for. */
static inline size_t grouping_levels(const struct grouping *grouping,
                                     const struct resolved_cell *resolved)
{
    return grouping->has_inlined ? frame_level_count(resolved->frame) : 1;
}

/*
 * Moves a resolved cell out by one function: to the one that its present function is inlined into,
 * or else to its frame's caller. False at the outermost.
 */
static inline bool grouping_step_out(const struct grouping *grouping,
                                     struct resolved_cell *resolved)
{
    if (++resolved->level < grouping_levels(grouping, resolved))
        return true;
    resolved->level = 0;
    return resolved_to_caller(&grouping->selection->profile->stacks, resolved);
}
