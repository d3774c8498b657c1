#include "engine/store/digest.h"

enum { FEWEST_CELLS = 8192 };

/* Any one task stands for all but the idle task, whose time is no row. */
static void digest(struct slice *slice, const struct tasks *tasks)
{
    struct cell_sums sums;
    cells_init(&sums);
    uint32_t any_task = 0;
    for (const struct cell *cell = slice->cells; cell < slice->cells + slice->cell_count; cell++) {
        if (cell + TABLE_BATCH < slice->cells + slice->cell_count)
            prefetch(&tasks_at(tasks, cell[TABLE_BATCH].task)->pid);
        bool is_idle = tasks_at(tasks, cell->task)->pid == 0;
        if (!is_idle && !any_task)
            any_task = cell->task;
        uint32_t task = is_idle ? cell->task : any_task;
        struct cell plain = cell_make(task, 0, cell->event,
                                      (struct callchain){cell->frame, cell->callers}, cell->detail);
        plain.count = cell->count;
        cells_add(&sums, plain, cell_samples(cell), cell->weight);
    }
    slice->digest.cells = cells_take(&sums, &slice->digest.count);
    if (slice->digest.count > slice->cell_count / 2)
        g_clear_pointer(&slice->digest.cells, g_free);
    cells_destroy(&sums);
}

void digests_prepare(struct profile *profile, size_t first, size_t end)
{
    assert(first <= end && end <= profile->store.slices->len);
    for (size_t i = 0; i < end; i++) {
        struct slice *slice = store_slice(&profile->store, i);
        if (i < first)
            slice_drop_digest(slice);
        else if (slice->cell_count > FEWEST_CELLS && !slice->digest.count)
            digest(slice, &profile->tasks);
    }
}
