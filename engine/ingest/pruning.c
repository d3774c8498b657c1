#include "engine/ingest/pruning.h"

#include <math.h>

#include "engine/store/footprint.h"
#include "engine/store/stack_view.h"

/* The leading bits of a positive float are a logarithm: four ranks to each doubling. */
enum { RANK_SHIFT = 21, RANKS = 1 << (31 - RANK_SHIFT) };

/* An entry's score is the number of samples that need it, each divided by its age in seconds. */
struct pruning {
    struct profile *profile;
    struct thinning thinning;
    float *tasks, *stacks, *frames; /* scores by id */
    uint32_t lowest_kept;           /* a rank */
    uint32_t *kept_part;            /* by stack: itself, or else its innermost caller that stays */
};

static uint32_t rank_of(float score)
{
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    return bits >> RANK_SHIFT;
}

static bool stays(const struct pruning *pruning, float score)
{
    return rank_of(score) >= pruning->lowest_kept;
}

static void score_callchain(const struct pruning *pruning, struct callchain callchain, float score)
{
    pruning->frames[callchain.frame] += score;
    pruning->stacks[callchain.callers] += score;
}

static void score_cell(const struct pruning *pruning, const struct cell *cell, float score)
{
    pruning->tasks[cell->task] += score;
    score_callchain(pruning, (struct callchain){cell->frame, cell->callers}, score);
}

/* A long wait or a large write counts for as many samples as it weighs, on the event's average. */
static void score_slice(const struct pruning *pruning, const struct slice *slice, uint64_t age)
{
    struct sums {
        double samples, weight;
    };
    struct sums *events = g_new0(struct sums, pruning->profile->source->event_count);
    for (size_t i = 0; i < slice->cell_count; i++) {
        const struct cell *cell = &slice->cells[i];
        events[cell->event].samples += (double)MAX(cell_samples(cell), 1);
        events[cell->event].weight += (double)MAX(cell->weight, 1);
    }
    double seconds = 1 + clock_seconds(age);
    for (size_t i = 0; i < slice->cell_count; i++) {
        const struct cell *cell = &slice->cells[i];
        const struct sums *all = &events[cell->event];
        double samples = (double)MAX(cell->weight, 1) / all->weight * all->samples;
        score_cell(pruning, cell, (float)(samples / seconds));
    }
    g_free(events);
}

/* What a tracker keeps, such as where a thread waits now, stays anyway. */
static void score_held_cell(void *pruning, struct cell *cell)
{
    score_callchain(pruning, (struct callchain){cell->frame, cell->callers}, INFINITY);
}

static void score_event_ring(void *pruning, struct event_ring *ring)
{
    const struct cell *cell;
    for (uint64_t back = 0; (cell = event_ring_cell(ring, back)); back++)
        score_cell(pruning, cell, 1 / (float)(1 + back));
}

static void score_all(struct pruning *pruning, struct ingest *ingest)
{
    struct profile *profile = pruning->profile;
    for (size_t i = 0; i <= profile->store.slices->len; i++) {
        const struct slice *slice = store_slice_or_open(&profile->store, i);
        score_slice(pruning, slice, profile_now(profile) - MAX(slice->start, slice->end));
    }
    history_each_event_ring(ingest, score_event_ring, pruning);
    trackers_visit_cells(&ingest->trackers, score_held_cell, pruning);
    for (uint32_t id = profile->stacks.stacks.limit - 1; id > STACK_CUT; id--) {
        const struct stack *stack = stacks_at(&profile->stacks, id);
        score_callchain(pruning, (struct callchain){stack->frame, stack->caller},
                        pruning->stacks[id]);
    }
}

/* The lowest rank down to which the entries take no more than `share` of the tables. */
static uint32_t lowest_that_fits(const struct pruning *pruning, double share)
{
    const struct profile *profile = pruning->profile;
    size_t bytes[RANKS] = {0}, all = 0;
    for (uint32_t id = STACK_CUT + 1; id < profile->stacks.stacks.limit; id++)
        bytes[rank_of(pruning->stacks[id])] += BYTES_PER_STACK;
    for (uint32_t id = 1; id < profile->tasks.table.limit; id++)
        bytes[rank_of(pruning->tasks[id])] += footprint_of_task(tasks_at(&profile->tasks, id));
    for (uint32_t id = 1; footprint_has_frames(profile) && id < profile->stacks.frames.limit; id++)
        bytes[rank_of(pruning->frames[id])] +=
            footprint_of_frame(stacks_frame(&profile->stacks, id));
    for (uint32_t rank = 0; rank < RANKS; rank++)
        all += bytes[rank];
    uint32_t lowest = rank_of(INFINITY);
    for (size_t kept = bytes[lowest]; lowest > 0; lowest--) {
        kept += bytes[lowest - 1];
        if ((double)kept > share * (double)all)
            break;
    }
    return lowest;
}

static void find_kept_parts(struct pruning *pruning)
{
    const struct stacks *stacks = &pruning->profile->stacks;
    pruning->kept_part = g_new(uint32_t, stacks->stacks.limit);
    for (uint32_t id = 0; id < stacks->stacks.limit; id++)
        pruning->kept_part[id] = id <= STACK_CUT || stays(pruning, pruning->stacks[id])
                                     ? id
                                     : pruning->kept_part[stacks_at(stacks, id)->caller];
}

/* What stands for callers that do not all stay. Only the last step forgets a runtime's function. */
static uint32_t prune_callers(struct thinning *thinning, const struct pruning *pruning,
                              struct callchain callchain)
{
    const struct stacks *stacks = &pruning->profile->stacks;
    uint32_t outer = pruning->kept_part[callchain.callers];
    uint32_t function = stacks_at(stacks, stacks_runtime_part(stacks, callchain.callers))->frame;
    if (thinning->step < FORGET_FUNCTION || !function || stays(pruning, pruning->frames[function]))
        return thinning_callers(thinning, callchain, outer);
    return outer == STACK_FLAT ? 0 : thinning_callees(thinning, outer);
}

/* A thinning_rule. */
static struct cell prune_cell(struct thinning *thinning, const struct cell *cell,
                              const void *context)
{
    const struct pruning *pruning = context;
    uint32_t task = cell->task;
    struct callchain callchain = {cell->frame, cell->callers};
    if (!stays(pruning, pruning->tasks[task]))
        task = thinning_task(thinning, task);
    if (pruning->kept_part[callchain.callers] != callchain.callers)
        callchain.callers = prune_callers(thinning, pruning, callchain);
    if (!stays(pruning, pruning->frames[callchain.frame]) && footprint_has_frames(pruning->profile))
        callchain.frame = thinning_frame(thinning, callchain.frame);
    return cell_make(task, cell->cpu, cell->event, callchain, cell->detail);
}

static void prune_event_ring(void *context, struct event_ring *ring)
{
    struct pruning *pruning = context;
    struct cell *cell;
    for (uint64_t back = 0; (cell = event_ring_cell(ring, back)); back++)
        cell_rekey(cell, prune_cell(&pruning->thinning, cell, pruning));
}

void prune(struct ingest *ingest, size_t bytes, enum thinning_step step)
{
    struct profile *profile = &ingest->profile;
    assert(step >= FORGET_CALLERS && cells_are_empty(&profile->store.cells));
    struct pruning pruning = {
        .profile = profile,
        .tasks = g_new0(float, profile->tasks.table.limit),
        .stacks = g_new0(float, profile->stacks.stacks.limit),
        .frames = g_new0(float, profile->stacks.frames.limit),
    };
    score_all(&pruning, ingest);
    pruning.lowest_kept =
        lowest_that_fits(&pruning, (double)bytes / (double)footprint_of_tables(profile));
    find_kept_parts(&pruning);

    thinning_init(&pruning.thinning, profile, step);
    for (size_t i = 0; i <= profile->store.slices->len; i++)
        thinning_apply(&pruning.thinning, store_slice_or_open(&profile->store, i), prune_cell,
                       &pruning);
    history_each_event_ring(ingest, prune_event_ring, &pruning);
    thinning_destroy(&pruning.thinning);
    g_free(pruning.tasks);
    g_free(pruning.stacks);
    g_free(pruning.frames);
    g_free(pruning.kept_part);
}
