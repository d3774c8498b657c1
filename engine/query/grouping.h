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

void grouping_init(struct grouping *grouping, struct snapshot *snapshot,
                   const struct selection *selection);
/* Goes on with the same rows for other samples. */
void grouping_select(struct grouping *grouping, const struct selection *selection);
/* From now on, a resolved cell joins a row that differs only in its library. */
void grouping_ignore_libraries(struct grouping *grouping);
/* Until this, the rows' texts are only borrowed. */
void grouping_finish(struct grouping *grouping);
size_t grouping_look_up(struct grouping *grouping, const struct resolved_cell *resolved);

/* As grouping_row() for up to TABLE_BATCH cells at once, which is far quicker among many rows. */
void grouping_rows(struct grouping *grouping, const struct resolved_cell *batch, size_t count,
                   uint32_t *rows);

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
    return grouping->has_inlined && resolved->frame->lines ? resolved->frame->lines->count : 1;
}
