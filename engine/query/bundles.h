/* Samples with the same callers and the same row, gathered so that each stack is walked once. */
#pragma once

#include "engine/query/grouping.h"

/* The first three members are the key. */
struct bundle {
    uint32_t callers, row;
    uint64_t context; /* the event, and the thread's name if the query goes by that */
    uint64_t samples, weight;
    const struct cell *cell; /* one of them, */
    uint32_t frame;          /* and its own frame */
};

#define BUNDLE_KEY_SIZE offsetof(struct bundle, samples)

/* `bundles` is a table of them. */
static inline void bundles_add(struct table *bundles, const struct query *query,
                               const struct subject *subject, size_t row)
{
    uint64_t key[] = {subject->callers | (uint64_t)row << 32,
                      subject->cell->event + (query->by_thread ? subject->task->name_id : 0)};
    struct bundle *bundle = table_entry(bundles, key, BUNDLE_KEY_SIZE);
    bundle->samples = saturating_add(bundle->samples, cell_samples(subject->cell));
    bundle->weight = saturating_add(bundle->weight, subject->cell->weight);
    bundle->cell = subject->cell;
    bundle->frame = subject->frame_id;
}

static inline struct subject bundle_subject(const struct profile *profile,
                                            const struct bundle *bundle)
{
    return (struct subject){NULL,
                            bundle->cell,
                            tasks_at(&profile->tasks, bundle->cell->task),
                            stacks_frame(&profile->stacks, bundle->frame),
                            bundle->frame,
                            .callers = bundle->callers};
}

/* Fills in each row's weight with that of its callees. Recursion counts once. */
void bundles_total(const struct table *bundles, struct grouping *grouping);
