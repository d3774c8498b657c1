#include "engine/profile/sweep.h"

enum { FIRST_SWEEP = 64 * 1024, MODULE_WEIGHT = 16 };

struct marks {
    bool *tasks, *stacks, *frames, *details, *modules;
};

static size_t count_interned(const struct profile *profile)
{
    return (size_t)profile->stacks.stacks.count + profile->stacks.frames.count +
           profile->tasks.table.count + profile->details.table.count +
           (size_t)profile->modules.table.count * MODULE_WEIGHT;
}

static void mark_cell(const struct profile *profile, const struct marks *marks,
                      const struct cell *cell)
{
    marks->tasks[cell->task] = marks->stacks[cell->callers] = marks->frames[cell->frame] = true;
    if (!profile->source->events[cell->event].is_off_cpu)
        marks->details[detail_id(cell->detail)] = true;
}

static void mark_cells(const struct profile *profile, const struct marks *marks)
{
    for (size_t i = 0; i < profile->store.slices->len; i++) {
        const struct slice *slice = store_slice(&profile->store, i);
        for (size_t j = 0; j < slice->cell_count; j++)
            mark_cell(profile, marks, &slice->cells[j]);
    }
    for (uint32_t id = 1; id < profile->store.cells.table.limit; id++)
        mark_cell(profile, marks, table_at(&profile->store.cells.table, id));

    for (size_t i = 0; profile->log && i < profile->log->len; i++)
        mark_cell(profile, marks, &g_array_index(profile->log, struct logged_sample, i).cell);
    const struct streamed *event;
    for (uint64_t back = 0; (event = stream_back(profile->stream, back)); back++)
        mark_cell(profile, marks, &event->cell);
    for (uint64_t back = 0; (event = stream_back(profile->held_stream, back)); back++)
        mark_cell(profile, marks, &event->cell);
    FOR_EACH_THREAD (thread, &profile->tasks) {
        marks->stacks[thread->spot.callers] = marks->stacks[thread->next_spot.callers] = true;
        marks->frames[thread->spot.frame] = marks->frames[thread->next_spot.frame] = true;
        for (size_t i = 0; thread->entries && i < thread->entries->len; i++)
            mark_cell(profile, marks, &g_array_index(thread->entries, struct open_entry, i).cell);
    }
}

void sweep_if_due(struct profile *profile)
{
    if (count_interned(profile) <= FIRST_SWEEP + profile->swept_to * 3 / 2)
        return;
    const struct marks marks = {
        g_new0(bool, profile->tasks.table.limit),   g_new0(bool, profile->stacks.stacks.limit),
        g_new0(bool, profile->stacks.frames.limit), g_new0(bool, profile->details.table.limit),
        g_new0(bool, profile->modules.table.limit),
    };
    cells_flush(&profile->store.cells);

    mark_cells(profile, &marks);
    memset(marks.modules, true, FIXED_MODULES);
    marks.tasks[profile->any_task] = true;
    for (size_t i = 0; i < G_N_ELEMENTS(profile->any_frames); i++)
        marks.frames[profile->any_frames[i]] = true;
    marks.modules[profile->kernel] = true;
    tasks_mark_modules(&profile->tasks, marks.modules);
    jits_mark_modules(&profile->jits, marks.modules);

    table_clear(&profile->paths);
    unwinder_sweep(&profile->unwinder, marks.modules);
    tasks_sweep(&profile->tasks, marks.tasks);
    details_sweep(&profile->details, marks.details);
    stacks_sweep(&profile->stacks, marks.stacks, marks.frames, marks.modules);
    loader_discard(&profile->loader, modules_sweep(&profile->modules, marks.modules));
    profile->swept_to = count_interned(profile);
    profile->swept_bytes = table_bytes(&profile->stacks.stacks) +
                           table_bytes(&profile->stacks.frames) +
                           table_bytes(&profile->tasks.table);
    g_free(marks.tasks);
    g_free(marks.stacks);
    g_free(marks.frames);
    g_free(marks.details);
    g_free(marks.modules);
}
