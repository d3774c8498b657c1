#include "engine/ingest/sweep.h"

#include "engine/store/cell_detail.h"
#include "engine/store/footprint.h"

/* The first three are by id: at first whether it stays, and then its new id. */
struct sweep {
    struct ingest *ingest;
    uint32_t *tasks, *stacks, *frames;
    bool *details, *modules;
    bool renumbers; /* rather than marks */
};

static inline void visit_id(const struct sweep *sweep, uint32_t *ids, uint32_t *id)
{
    if (sweep->renumbers)
        *id = ids[*id];
    else
        ids[*id] = true;
}

static inline void visit_callchain(const struct sweep *sweep, struct callchain *callchain)
{
    visit_id(sweep, sweep->frames, &callchain->frame);
    visit_id(sweep, sweep->stacks, &callchain->callers);
}

static inline void visit_cell(const struct sweep *sweep, struct cell *cell)
{
    uint32_t task = cell->task;
    struct callchain callchain = {cell->frame, cell->callers};
    visit_id(sweep, sweep->tasks, &task);
    visit_callchain(sweep, &callchain);
    const struct event_kind *kind = &sweep->ingest->profile.source->events[cell->event];
    if (sweep->renumbers)
        cell_rekey(cell, cell_make(task, cell->cpu, cell->event, callchain, cell->detail));
    else
        sweep->details[cell_fields_id(kind, cell)] = true;
}

static void visit_cells(const struct sweep *sweep, struct cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        visit_cell(sweep, &cells[i]);
}

static void visit_held_cell(void *sweep, struct cell *cell)
{
    visit_cell(sweep, cell);
}

static void visit_held_stack(void *sweep, struct callchain *stack)
{
    visit_callchain(sweep, stack);
}

static void visit_event_ring(void *sweep, struct event_ring *ring)
{
    struct cell *cell;
    for (uint64_t back = 0; (cell = event_ring_cell(ring, back)); back++)
        visit_cell(sweep, cell);
}

/* Every place that holds the id of a task, a stack or a frame from one record to the next. */
static void visit_all(struct sweep *sweep)
{
    struct ingest *ingest = sweep->ingest;
    struct profile *profile = &ingest->profile;
    for (size_t i = 0; i <= profile->store.slices->len; i++) {
        struct slice *slice = store_slice_or_open(&profile->store, i);
        visit_cells(sweep, slice->cells, slice->cell_count);
        visit_cells(sweep, slice->digest.cells, slice->digest.cells ? slice->digest.count : 0);
    }
    for (size_t i = 0; profile->log && i < profile->log->len; i++)
        visit_cell(sweep, &g_array_index(profile->log, struct logged_sample, i).cell);
    history_each_event_ring(ingest, visit_event_ring, sweep);
    trackers_visit_cells(&ingest->trackers, visit_held_cell, sweep);
    if (profile->source->visit_ids)
        profile->source->visit_ids(profile->source, visit_held_cell, sweep);
    timings_visit_stacks(&profile->tasks, visit_held_stack, sweep);
    visit_id(sweep, sweep->tasks, &ingest->any_task);
    for (size_t i = 0; i < G_N_ELEMENTS(ingest->any_frames); i++)
        visit_id(sweep, sweep->frames, &ingest->any_frames[i]);
}

/* Turns marks into new ids. Returns whether any entry goes. */
static bool number(uint32_t *ids, const struct table *table)
{
    uint32_t count = 0;
    ids[0] = 0;
    for (uint32_t id = 1; id < table->limit; id++)
        ids[id] = ids[id] ? ++count : 0;
    return count < table->count;
}

static size_t count_marks(const bool *marks, const struct table *table)
{
    size_t count = 0;
    for (uint32_t id = 1; id < table->limit; id++)
        count += marks[id];
    return count;
}

void sweep(struct ingest *ingest)
{
    struct profile *profile = &ingest->profile;
    struct stacks *stacks = &profile->stacks;
    struct table *modules = &profile->modules.table;
    struct sweep sweep = {
        .ingest = ingest,
        .tasks = g_new0(uint32_t, profile->tasks.table.limit),
        .stacks = g_new0(uint32_t, stacks->stacks.limit),
        .frames = g_new0(uint32_t, stacks->frames.limit),
        .details = g_new0(bool, profile->details.table.limit),
        .modules = g_new0(bool, modules->limit),
    };
    assert(cells_are_empty(&profile->store.cells));
    visit_all(&sweep);
    for (uint32_t id = 1; !footprint_has_frames(profile) && id < stacks->frames.limit; id++)
        sweep.frames[id] = true;
    memset(sweep.modules, true, FIXED_MODULES);
    sweep.modules[ingest->kernel] = true;
    tasks_mark_modules(&profile->tasks, sweep.modules);
    jits_mark_modules(&ingest->jits, sweep.modules);
    unwinder_sweep(&ingest->unwinder, sweep.modules);
    runtimes_sweep(&ingest->runtimes, sweep.modules);
    size_t mapped = count_marks(sweep.modules, modules);
    stacks_mark(stacks, sweep.stacks, sweep.frames, sweep.modules);
    size_t unmapped = count_marks(sweep.modules, modules) - mapped;

    bool tasks_go = number(sweep.tasks, &profile->tasks.table);
    bool stacks_go = number(sweep.stacks, &stacks->stacks);
    bool frames_go = number(sweep.frames, &stacks->frames);
    sweep.renumbers = true;
    if (tasks_go || stacks_go || frames_go)
        visit_all(&sweep);
    if (tasks_go)
        tasks_compact(&profile->tasks, sweep.tasks);
    if (stacks_go || frames_go) {
        table_clear(&ingest->paths);
        memset(ingest->latest_paths, 0, sizeof ingest->latest_paths);
        stacks_compact(stacks, sweep.stacks, sweep.frames);
    }
    details_sweep(&profile->details, sweep.details);
    loader_discard(&ingest->loader, modules_sweep(&profile->modules, sweep.modules));
    footprint_recount(profile, unmapped);
    g_free(sweep.tasks);
    g_free(sweep.stacks);
    g_free(sweep.frames);
    g_free(sweep.details);
    g_free(sweep.modules);
}
