#include "engine/profile/thinning.h"

/* Each step also takes those before it. Totals by function hold until the last. */
enum step {
    FORGET_INSTRUCTION,
    FORGET_CPU,
    FORGET_THREAD,
    FORGET_CALLERS,
    FORGET_PROCESS,
    FORGET_FUNCTION,
    STEPS
};

enum { TASK_LEVELS = 3 };

struct thinning {
    struct profile *profile;
    enum step step;
    GArray *frames, *stacks; /* by id, the id that stands for it, or 0 */
    GArray *path;
    uint32_t other; /* the frame for all that is forgotten, once there is one */
};

static GArray *ids_cleared(void)
{
    return g_array_new(FALSE, TRUE, sizeof(uint32_t));
}

static uint32_t known(const GArray *stand_ins, size_t index)
{
    return index < stand_ins->len ? g_array_index(stand_ins, uint32_t, index) : 0;
}

static uint32_t learn(GArray *stand_ins, size_t index, uint32_t id)
{
    if (index >= stand_ins->len)
        g_array_set_size(stand_ins, (unsigned)index + 1);
    return g_array_index(stand_ins, uint32_t, index) = id;
}

static uint32_t whole_function(struct thinning *thinning, uint32_t id)
{
    struct stacks *stacks = &thinning->profile->stacks;
    uint32_t whole = known(thinning->frames, id);
    if (whole)
        return whole;
    const struct frame frame = *stacks_frame(stacks, id);
    if (!frame.named || (frame.module == MODULE_NAMED && !frame.naming.address))
        return learn(thinning->frames, id, id);
    whole = stacks_named_frame(stacks, frame.naming.dso->chars, frame.naming.symbol->chars, 0,
                               frame.kind);
    struct naming *naming = &stacks_frame(stacks, whole)->naming;
    naming->gap = frame.naming.gap;
    naming->is_entry = frame.naming.is_entry;
    naming->is_idle = frame.naming.is_idle;
    return learn(thinning->frames, id, whole);
}

static uint32_t whole_functions(struct thinning *thinning, uint32_t id)
{
    struct stacks *stacks = &thinning->profile->stacks;
    for (; id > STACK_CUT && !known(thinning->stacks, id); id = stacks_at(stacks, id)->caller)
        g_array_append_val(thinning->path, id);
    uint32_t stack = id > STACK_CUT ? known(thinning->stacks, id) : id;
    while (thinning->path->len) {
        id = g_array_index(thinning->path, uint32_t, --thinning->path->len);
        stack = learn(
            thinning->stacks, id,
            stacks_push(stacks, stack, whole_function(thinning, stacks_at(stacks, id)->frame)));
    }
    return stack;
}

/* Threads go by name within their process, and then all processes of a name are one. */
static uint32_t vaguer_task(struct thinning *thinning, uint32_t id)
{
    struct tasks *tasks = &thinning->profile->tasks;
    bool keeps_process = thinning->step < FORGET_PROCESS;
    size_t index = id * TASK_LEVELS + !keeps_process + (thinning->step == FORGET_FUNCTION);
    uint32_t vaguer = known(tasks->stand_ins, index);
    const struct task *task = tasks_at(tasks, id);
    if (vaguer || task->pid == 0)
        return vaguer ?: id;
    const char *name = thinning->step == FORGET_FUNCTION ? "[other]" : task->name->chars,
               *process = keeps_process ? task->process_name->chars : name;
    uint64_t process_serial =
        keeps_process ? task->process_serial : UINT64_C(1) << 62 | g_str_hash(name);
    struct named_task named = {
        hash_pair(process_serial, g_str_hash(name)),
        process_serial,
        keeps_process ? task->pid : -1,
        -1,
        name,
        process,
        task->cgroup && thinning->step < FORGET_FUNCTION ? task->cgroup->chars : NULL};
    return learn(tasks->stand_ins, index, tasks_intern_named(tasks, &named));
}

static struct cell thin_cell(struct thinning *thinning, const struct cell *cell)
{
    struct profile *profile = thinning->profile;
    enum step step = thinning->step;
    struct spot spot = {whole_function(thinning, cell->frame),
                        step >= FORGET_CALLERS ? cell->callers ? STACK_CUT : 0
                                               : whole_functions(thinning, cell->callers)};
    uint32_t detail = cell->detail;
    if (step == FORGET_FUNCTION && !stacks_frame(&profile->stacks, spot.frame)->naming.is_idle) {
        spot.frame = thinning->other =
            thinning->other
                ?: stacks_named_frame(&profile->stacks, "[other]", "[other]", 0, CODE_UNKNOWN);
        if (detail_id(detail) && !profile->source->events[cell->event].is_off_cpu)
            detail += DETAIL_OTHER - detail_id(detail);
    }
    struct cell thinner =
        cell_make(step >= FORGET_THREAD ? vaguer_task(thinning, cell->task) : cell->task,
                  step >= FORGET_CPU ? CPU_UNKNOWN : cell->cpu, cell->event, spot, detail);
    thinner.count = cell->count;
    return thinner;
}

/* The fewest samples that a cell needs to be among about `count` of the heaviest. */
static uint64_t threshold_for(const struct slice *slice, size_t count)
{
    size_t by_magnitude[64] = {0}, magnitude = 63;
    for (size_t i = 0; i < slice->cell_count; i++)
        by_magnitude[g_bit_storage(cell_samples(&slice->cells[i]))]++;
    for (size_t heavier = 0; magnitude && (heavier += by_magnitude[magnitude]) <= count;)
        magnitude--;
    return UINT64_C(1) << magnitude;
}

void thin_slice(struct profile *profile, size_t index, size_t most_cells)
{
    struct slice *slice = store_slice(&profile->store, index);
    struct thinning thinning = {profile, .frames = ids_cleared(), ids_cleared(), ids_cleared()};
    /* Slices are much alike: steps that were far from enough for the last are taken at once. */
    bool is_whole = !slice->tallies[TALLY_THINNED];
    if (is_whole && profile->thinning_steps > 2)
        thinning.step = profile->thinning_steps - 2;
    struct cell_sums cells;
    cells_init(&cells);
    table_reserve(&cells.table, slice->cell_count);
    for (; thinning.step < STEPS && slice->cell_count > most_cells; thinning.step++) {
        /* The last step spares all that it can, since it is the one that costs names. */
        uint64_t threshold = threshold_for(
                     slice, thinning.step == FORGET_FUNCTION ? most_cells * 3 / 4 : most_cells / 4),
                 thinned = 0;

        for (const struct cell *cell = slice->cells; cell < slice->cells + slice->cell_count;
             cell++) {
            if (cell_samples(cell) >= threshold)
                cells_add(&cells, *cell, cell_samples(cell), cell->weight);
            else
                cells_add(&cells, thin_cell(&thinning, cell), cell_samples(cell), cell->weight);
            thinned += cell_samples(cell) >= threshold ? 0 : cell_samples(cell);
        }
        slice->tallies[TALLY_THINNED] = MAX(slice->tallies[TALLY_THINNED], thinned);
        store_replace_cells(&profile->store, slice, &cells);
    }
    if (is_whole)
        profile->thinning_steps = thinning.step;
    cells_destroy(&cells);
    g_array_unref(thinning.frames);
    g_array_unref(thinning.stacks);
    g_array_unref(thinning.path);
}
