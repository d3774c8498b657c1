#include "engine/ingest/sweep.h"

#include "engine/store/footprint.h"
#include "engine/ingest/latency.h"

/* The first three are by id: at first whether it stays, and then its new id. */
struct sweep {
    struct profile *profile;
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
    if (sweep->renumbers)
        cell_rekey(cell, cell_make(task, cell->cpu, cell->event, callchain, cell->detail));
    else if (!sweep->profile->source->events[cell->event].is_off_cpu)
        sweep->details[detail_id(cell->detail)] = true;
}

static void visit_cells(const struct sweep *sweep, struct cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        visit_cell(sweep, &cells[i]);
}

static void visit_stream(const struct sweep *sweep, struct event_ring *stream)
{
    struct cell *cell;
    for (uint64_t back = 0; (cell = event_ring_cell(stream, back)); back++)
        visit_cell(sweep, cell);
}

static void visit_timed_call(void *call, void *unused G_GNUC_UNUSED, void *sweep)
{
    visit_cell(sweep, &((struct timed_call *)call)->entry.cell);
}

/* Every place that holds the id of a task, a stack or a frame from one record to the next. */
static void visit_all(const struct sweep *sweep)
{
    struct profile *profile = sweep->profile;
    for (size_t i = 0; i <= profile->store.slices->len; i++) {
        struct slice *slice = store_slice_or_open(&profile->store, i);
        visit_cells(sweep, slice->cells, slice->cell_count);
        visit_cells(sweep, slice->digest.cells, slice->digest.cells ? slice->digest.count : 0);
    }
    for (size_t i = 0; profile->log && i < profile->log->len; i++)
        visit_cell(sweep, &g_array_index(profile->log, struct logged_sample, i).cell);
    visit_stream(sweep, profile->stream);
    visit_stream(sweep, profile->held_stream);
    FOR_EACH_THREAD (thread, &profile->tasks) {
        visit_callchain(sweep, &thread->callchain);
        visit_callchain(sweep, &thread->next_callchain);
        for (size_t i = 0; thread->entries && i < thread->entries->len; i++)
            visit_cell(sweep, &g_array_index(thread->entries, struct open_entry, i).cell);
    }
    if (profile->timed_calls.table)
        g_hash_table_foreach(profile->timed_calls.table, visit_timed_call, (void *)sweep);
    visit_id(sweep, sweep->tasks, &profile->any_task);
    for (size_t i = 0; i < G_N_ELEMENTS(profile->any_frames); i++)
        visit_id(sweep, sweep->frames, &profile->any_frames[i]);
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

void sweep(struct profile *profile)
{
    struct stacks *stacks = &profile->stacks;
    struct table *modules = &profile->modules.table;
    struct sweep sweep = {
        .profile = profile,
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
    sweep.modules[profile->kernel] = true;
    tasks_mark_modules(&profile->tasks, sweep.modules);
    jits_mark_modules(&profile->jits, sweep.modules);
    unwinder_sweep(&profile->unwinder, sweep.modules);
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
        table_clear(&profile->paths);
        stacks_compact(stacks, sweep.stacks, sweep.frames);
    }
    details_sweep(&profile->details, sweep.details);
    loader_discard(&profile->loader, modules_sweep(&profile->modules, sweep.modules));
    footprint_recount(profile, unmapped);
    g_free(sweep.tasks);
    g_free(sweep.stacks);
    g_free(sweep.frames);
    g_free(sweep.details);
    g_free(sweep.modules);
}
