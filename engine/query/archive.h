/* A copy of the selected samples and of all that they refer to, for writing out at leisure. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

struct archive {
    struct slice *slices;
    size_t slice_count;
    GArray *log; /* struct logged_sample, if the engine keeps one; or NULL */
    /* Copies of the entries only: they can be indexed and not searched. */
    struct table tasks, details;
    struct stacks stacks; /* only its two tables, and `has_runtime` */
    GHashTable *texts;    /* of the details */
    GArray *notes;
    uint32_t cut_frame;
};

/*
 * Gives a snapshot of SHAPE_ARCHIVE its archive, which shares only immutable texts with the
 * profile. It has command lines only if `cmdline` is one of the query's keys. Unless the query has
 * `no_lines`, the source lines of its frames are wanted.
 */
void archive_build(struct snapshot *snapshot, const struct selection *selection);
/* Frees the copy and drops its texts. It accepts NULL, and any thread may call it. */
void archive_free(struct archive *archive);

/* The frame with an id from one of the archive's cells or stacks. */
static inline const struct frame *archive_frame(const struct archive *archive, uint32_t id)
{
    return stacks_frame(&archive->stacks, id);
}

/* Where a walk up the cell's stack starts in this view. */
static inline struct callchain archive_callchain(const struct archive *archive,
                                                 enum stack_view view, const struct cell *cell)
{
    return stack_view_enter(&archive->stacks, view, (struct callchain){cell->frame, cell->callers});
}

/* A cut stack ends in a frame named [cut]. After the outermost, the frame is 0. */
struct callchain archive_caller(const struct archive *archive, enum stack_view view,
                                struct callchain callchain);
