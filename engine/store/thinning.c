#include "engine/store/thinning.h"

#include "engine/base/number.h"
#include "engine/store/cell_detail.h"
#include "engine/store/footprint.h"
#include "engine/store/stack_view.h"
#include "engine/store/wait_details.h"

enum { TASK_LEVELS = 3 };

/* Set in the serial number of a process that stands for all of its name. */
#define BY_NAME (UINT64_C(1) << 62)

static GArray *ids_cleared(void)
{
    return g_array_new(FALSE, TRUE, sizeof(uint32_t));
}

void thinning_init(struct thinning *thinning, struct profile *profile, enum thinning_step step)
{
    *thinning = (struct thinning){.profile = profile,
                                  .step = step,
                                  .frames = ids_cleared(),
                                  .stacks = ids_cleared(),
                                  .path = ids_cleared()};
}

void thinning_destroy(struct thinning *thinning)
{
    g_array_unref(thinning->frames);
    g_array_unref(thinning->stacks);
    g_array_unref(thinning->path);
}

/* Makes the frame when it is first needed. */
static uint32_t label(struct thinning *thinning, uint32_t frames[LABEL_ROLES], const char *name,
                      enum label_role role)
{
    if (frames[role])
        return frames[role];
    struct stacks *stacks = &thinning->profile->stacks;
    frames[role] = stacks_named_frame(stacks, name, name, role,
                                      role == AS_RUNTIME ? CODE_RUNTIME : CODE_UNKNOWN);
    struct frame *frame = stacks_frame(stacks, frames[role]);
    frame->naming.address = 0;
    frame->is_machinery = role == AS_MACHINERY;
    return frames[role];
}

static uint32_t thinned_frame(struct thinning *thinning, enum label_role role)
{
    return label(thinning, thinning->thinned, thinning->profile->stacks.thinned_label->chars, role);
}

static bool is_whole_function(const struct frame *frame)
{
    return frame->module == MODULE_NAMED && !frame->naming.address;
}

static uint32_t known(const GArray *stand_ins, size_t index)
{
    return index < stand_ins->len ? g_array_index(stand_ins, uint32_t, index) : 0;
}

static uint32_t learn(GArray *stand_ins, size_t index, uint32_t id)
{
    if (index >= stand_ins->len)
        g_array_set_size(stand_ins, (unsigned)index + 1);
    g_array_index(stand_ins, uint32_t, index) = id;
    return id;
}

static uint32_t whole_function(struct thinning *thinning, uint32_t id)
{
    struct stacks *stacks = &thinning->profile->stacks;
    uint32_t whole = known(thinning->frames, id);
    if (whole)
        return whole;
    const struct frame frame = *stacks_frame(stacks, id);
    if (!frame.named || frame.kind == CODE_RUNTIME || is_whole_function(&frame))
        return learn(thinning->frames, id, id);
    whole = stacks_named_frame(stacks, frame.naming.dso->chars, frame.naming.symbol->chars, 0,
                               frame.kind);
    stacks_frame(stacks, whole)->is_machinery |= frame.is_machinery;
    struct naming *naming = &stacks_frame(stacks, whole)->naming;
    naming->failure = frame.naming.failure;
    naming->is_entry = frame.naming.is_entry;
    naming->is_idle = frame.naming.is_idle;
    return learn(thinning->frames, id, whole);
}

static uint32_t whole_functions(struct thinning *thinning, uint32_t id)
{
    struct stacks *stacks = &thinning->profile->stacks;
    if (id <= STACK_CUT || known(thinning->stacks, id))
        return id <= STACK_CUT ? id : known(thinning->stacks, id);
    /* A second copy of a stack is no saving when the tables are full. */
    if (footprint_of_tables(thinning->profile) > footprint_table_limit(thinning->profile))
        return id;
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

uint32_t thinning_frame(struct thinning *thinning, uint32_t frame)
{
    const struct frame *entry = stacks_frame(&thinning->profile->stacks, frame);
    if (thinning->step < FORGET_FUNCTION || entry->naming.is_idle)
        return whole_function(thinning, frame);
    return label(thinning, thinning->other, "[other]",
                 entry->is_machinery ? AS_MACHINERY : AS_PLAIN);
}

static uint32_t push_thinned(struct thinning *thinning, uint32_t outer, enum label_role role)
{
    return stacks_push(&thinning->profile->stacks, outer, thinned_frame(thinning, role));
}

uint32_t thinning_callees(struct thinning *thinning, uint32_t outer)
{
    return push_thinned(thinning, outer, AS_PLAIN);
}

/* A stack's callers have lower ids, so an id tells whether a part of it is within `outer`. */
uint32_t thinning_callers(struct thinning *thinning, struct callchain callchain, uint32_t outer)
{
    struct stacks *stacks = &thinning->profile->stacks;
    if (stacks_is_flat(stacks, callchain.callers))
        return callchain.callers;
    uint32_t running = stacks_runtime_part(stacks, callchain.callers);
    if (!running)
        return thinning_callees(thinning, outer);
    bool is_hidden = stack_view_hides(stacks, STACK_VIEW_USUAL, callchain);
    struct callchain shown = stack_view_enter(stacks, STACK_VIEW_USUAL, callchain);
    if (is_hidden && shown.callers < outer)
        return push_thinned(thinning, outer, AS_MACHINERY);

    uint32_t stack = thinning_callees(thinning, outer);
    if (running > outer) {
        uint32_t function = stacks_at(stacks, running)->frame;
        stack = stacks_push(stacks, stack, function);
        if (shown.frame == function)
            return stack;
        stack = push_thinned(thinning, stack, AS_RUNTIME);
    }
    if (!is_hidden)
        return stack;
    stack = stacks_push(stacks, stack, whole_function(thinning, shown.frame));
    return push_thinned(thinning, stack, AS_MACHINERY);
}

/* Threads go by name within their process, and then all processes of a name are one. */
uint32_t thinning_task(struct thinning *thinning, uint32_t task)
{
    struct tasks *tasks = &thinning->profile->tasks;
    bool keeps_process = thinning->step < FORGET_PROCESS,
         keeps_name = thinning->step < FORGET_FUNCTION;
    size_t index = (size_t)task * TASK_LEVELS + !keeps_process + !keeps_name;
    uint32_t vaguer = known(tasks->stand_ins, index);
    if (vaguer)
        return vaguer;
    const struct task *entry = tasks_at(tasks, task);
    if (entry->pid == 0)
        return task;
    const char *name = keeps_name ? entry->name->chars : "[other]";
    uint64_t name_id =
        hash_pair(keeps_name ? entry->name_id : 0, entry->host ? entry->host->id : 0);
    uint64_t process_serial = keeps_process ? entry->process_serial : BY_NAME | name_id >> 2;
    struct named_task named = {
        .thread_serial = hash_pair(process_serial, name_id),
        .process_serial = process_serial,
        .pid = keeps_process ? entry->pid : -1,
        .tid = -1,
        .name = name,
        .process_name = keeps_process ? entry->process_name->chars : name,
        .cgroup = entry->cgroup && keeps_name ? entry->cgroup->chars : NULL,
        .host = entry->host,
        .identity = keeps_process ? entry->identity : NULL,
        .user_changes = keeps_process ? entry->user_changes : 0,
    };
    return learn(tasks->stand_ins, index, tasks_intern_named(tasks, &named));
}

/* Whether the cell has a stand-in already, so that its samples have been tallied. */
static bool is_thinned(struct thinning *thinning, const struct cell *cell)
{
    const struct profile *profile = thinning->profile;
    uint32_t thinned = thinned_frame(thinning, AS_PLAIN);
    return is_whole_function(stacks_frame(&profile->stacks, cell->frame)) ||
           stacks_at(&profile->stacks, cell->callers)->frame == thinned ||
           tasks_at(&profile->tasks, cell->task)->tid == -1;
}

void thinning_apply(struct thinning *thinning, struct slice *slice, thinning_rule rule,
                    const void *context)
{
    uint64_t *tally = &slice->tallies[TALLY_THINNED];
    uint64_t all = 0, changed = 0, changed_first = 0;
    bool changes = false;
    for (size_t i = 0; i < slice->cell_count; i++) {
        struct cell *cell = &slice->cells[i], before = *cell;
        all += cell_samples(cell);
        if (!cell_rekey(cell, rule(thinning, cell, context)))
            continue;
        changes = true;
        changed += cell_samples(cell);
        if (*tally && !is_thinned(thinning, &before))
            changed_first += cell_samples(cell);
    }
    *tally = MIN(all, MAX(*tally + changed_first, changed));
    if (changes)
        store_unify(&thinning->profile->store, slice);
}

/* The cell's detail with vaguer values of fields. */
static uint32_t thin_detail(struct profile *profile, const struct cell *cell)
{
    uint32_t detail = cell->detail, id = detail_id(detail);
    if (!id)
        return detail;
    uint32_t vaguer = profile->source->events[cell->event].detail == DETAIL_STATE
                          ? wait_details_thin(&profile->details, id)
                          : details_thin(&profile->details, id);
    return detail - id + vaguer;
}

/* A thinning_rule for cells with fewer samples than the threshold in `context`. */
static struct cell thin_light_cell(struct thinning *thinning, const struct cell *cell,
                                   const void *context)
{
    enum thinning_step step = thinning->step;
    if (cell_samples(cell) >= *(const uint64_t *)context)
        return *cell;
    struct callchain callchain = {.frame = thinning_frame(thinning, cell->frame)};
    if (step < FORGET_CALLERS)
        callchain.callers = whole_functions(thinning, cell->callers);
    else if (step < FORGET_FUNCTION)
        callchain.callers =
            thinning_callers(thinning, (struct callchain){cell->frame, cell->callers}, 0);
    else if (!stacks_is_flat(&thinning->profile->stacks, cell->callers))
        callchain.callers = thinning_callees(thinning, 0);
    uint32_t detail = step == FORGET_FUNCTION ? thin_detail(thinning->profile, cell) : cell->detail;
    return cell_make(step >= FORGET_THREAD ? thinning_task(thinning, cell->task) : cell->task,
                     step >= FORGET_CPU ? CPU_UNKNOWN : cell->cpu, cell->event, callchain, detail);
}

/* The fewest samples that a cell needs to be among about `count` of the heaviest. */
static uint64_t threshold_for(const struct slice *slice, size_t count)
{
    size_t by_magnitude[64] = {0}, magnitude = 63;
    for (size_t i = 0; i < slice->cell_count; i++)
        by_magnitude[g_bit_storage(cell_samples(&slice->cells[i]))]++;
    for (size_t heavier = 0; magnitude; magnitude--) {
        heavier += by_magnitude[magnitude];
        if (heavier > count)
            break;
    }
    return UINT64_C(1) << magnitude;
}

void thin_slice(struct profile *profile, struct slice *slice, size_t most_cells)
{
    struct thinning thinning;
    thinning_init(&thinning, profile, FORGET_INSTRUCTION);
    /* Slices are much alike: steps that were far from enough for the last are taken at once. */
    bool is_like_last = !slice->tallies[TALLY_THINNED] && slice != &profile->store.open;
    if (is_like_last && profile->store.history.thinning_steps > 2)
        thinning.step = profile->store.history.thinning_steps - 2;
    for (; thinning.step < THINNING_STEPS && slice->cell_count > most_cells; thinning.step++) {
        /* The last step spares all that it can, since it is the one that costs names. */
        uint64_t threshold = threshold_for(
            slice, thinning.step == FORGET_FUNCTION ? most_cells * 3 / 4 : most_cells / 4);
        thinning_apply(&thinning, slice, thin_light_cell, &threshold);
    }
    if (is_like_last)
        profile->store.history.thinning_steps = thinning.step;
    thinning_destroy(&thinning);
}

/* A thinning_rule. `context` says by id which details go. */
static struct cell thin_marked_detail(struct thinning *thinning, const struct cell *cell,
                                      const void *context)
{
    const bool *goes = context;
    if (!goes[detail_id(cell->detail)])
        return *cell;
    return cell_make(cell->task, cell->cpu, cell->event,
                     (struct callchain){cell->frame, cell->callers},
                     thin_detail(thinning->profile, cell));
}

/* By id, the time of each detail's latencies and waits in the sealed slices. */
static uint64_t *time_details(const struct profile *profile)
{
    uint64_t *times = g_new0(uint64_t, profile->details.table.limit);
    for (size_t i = 0; i < profile->store.slices->len; i++) {
        const struct slice *slice = store_slice(&profile->store, i);
        for (size_t j = 0; j < slice->cell_count; j++) {
            const struct cell *cell = &slice->cells[j];
            enum detail_meaning meaning = profile->source->events[cell->event].detail;
            if (meaning == DETAIL_LATENCY || meaning == DETAIL_STATE)
                times[detail_id(cell->detail)] += cell->weight;
        }
    }
    return times;
}

static int longest_first(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

void thin_details(struct profile *profile, size_t most)
{
    size_t limit = profile->details.table.limit;
    assert(most < limit);
    uint64_t *times = time_details(profile);
    uint64_t *sorted = g_memdup2(times, limit * sizeof *times);
    qsort(sorted, limit, sizeof *sorted, longest_first);
    bool *goes = g_new(bool, limit);
    for (size_t id = 0; id < limit; id++)
        goes[id] = times[id] && times[id] <= sorted[most];
    g_free(sorted);
    g_free(times);
    struct thinning thinning;
    thinning_init(&thinning, profile, FORGET_INSTRUCTION);
    for (size_t i = 0; i < profile->store.slices->len; i++)
        thinning_apply(&thinning, store_slice(&profile->store, i), thin_marked_detail, goes);
    thinning_destroy(&thinning);
    g_free(goes);
}
