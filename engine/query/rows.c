#include "engine/query/rows.h"

#include "engine/model/waits.h"
#include "engine/query/comparison.h"
#include "engine/query/held.h"
#include "engine/query/percentiles.h"
#include "engine/query/processes.h"
#include "engine/query/stack_coverage.h"
#include "engine/query/wait_rows.h"
#include "engine/store/footprint.h"

struct counting {
    struct grouping grouping;
    struct stack_coverage coverage;
    struct table stack_sums;
    struct table nodes, *tree; /* `tree` is NULL, or points to `nodes` */
    struct latencies latencies, wait_lengths;
    struct row_processes processes;
    bool shows_lines;
    uint64_t trend_step;
    struct unnamed_tally unnamed[NAME_FAILURES];
    uint64_t cut_weight;
};

/*
 * The points divide the span that was asked for, so they fill from the right as a run starts.
 * Nothing is known about time within a slice, so a point is made of whole slices, at least one.
 */
static uint64_t trend_step(const struct selection *selection)
{
    uint64_t covered = selection->to - selection->from, asked = selection->query->span;
    uint64_t step = (asked >= FOREVER ? covered : MAX(asked, covered)) / TREND_POINTS;
    for (const struct slice *slice = selection->first; slice < selection->end; slice++)
        step = MAX(step, slice->end - slice->start);
    return MAX(step, 1);
}

/* The point that the middle of the slice falls in. */
static size_t trend_point(const struct counting *counting, const struct slice *slice)
{
    uint64_t middle = slice->start + (slice->end - slice->start) / 2;
    uint64_t steps_back = (counting->grouping.snapshot->to - middle) / counting->trend_step;
    return TREND_POINTS - 1 - MIN(steps_back, TREND_POINTS - 1);
}

static void lay_out_trend(struct counting *counting, const struct selection *selection)
{
    counting->trend_step = trend_step(selection);
    for (const struct slice *slice = selection->first; slice < selection->end; slice++)
        counting->grouping.snapshot->trend_seconds[trend_point(counting, slice)] +=
            (float)clock_seconds(slice->end - slice->start);
}

static void count_unnamed(struct counting *counting, const struct resolved_cell *resolved)
{
    const struct profile *profile = counting->grouping.selection->profile;
    const struct frame *frame = resolved->frame;
    enum name_failure failure = frame->naming.failure;
    bool expects_lines =
        frame->kind == CODE_USER || (frame->kind == CODE_KERNEL && profile->source->kernel.vmlinux);
    if (!failure && counting->shows_lines && !frame->lines && expects_lines)
        failure = NAME_NO_LINES;
    if (!failure || profile->ignored.code)
        return;
    /* These came before their runtime had been read, which is no reason for a perf map. */
    if (failure == NAME_GENERATED && frame->is_machinery &&
        !counting->grouping.snapshot->query.is_native)
        return;
    struct unnamed_tally *tally = &counting->unnamed[failure];
    unnamed_tally_add(tally, frame->naming.dso, resolved->cell->weight);
    if (failure == NAME_GENERATED && !tally->remedy)
        tally->remedy = modules_at(&profile->modules, frame->module)->remedy;
}

static bool is_time_running(const struct snapshot *snapshot, const struct cell *cell)
{
    return cell_is_time_running(&snapshot->source->events[cell->event], cell);
}

static void count_cell(struct counting *counting, const struct resolved_cell *resolved, size_t row,
                       size_t point)
{
    struct snapshot *snapshot = counting->grouping.snapshot;
    const struct cell *cell = resolved->cell;

    if (counting->processes.rows)
        row_processes_add(&counting->processes, row, resolved->task);
    if (snapshot->splits_time && snapshot->source->events[cell->event].detail == DETAIL_STATE)
        snapshot->times[row].in[cell_state(cell)] += cell->weight;
    if (is_time_running(snapshot, cell))
        return;
    measure_add(&snapshot->measures[row * snapshot_measured_events(snapshot) + cell->event], cell);
    measure_add(&snapshot->totals[cell->event], cell);
    const struct event_kind *events = snapshot->source->events;
    if (events[cell->event].holds)
        held_count(counting->grouping.selection, resolved, snapshot, row);
    if (events[cell->event].detail == DETAIL_LATENCY &&
        events[cell->event].topic == events[snapshot->query.event].topic)
        latencies_add(&counting->latencies, row, cell);
    if (cell_peak_bits(cell) && events[cell->event].detail == DETAIL_STATE &&
        events[cell->event].topic == events[snapshot->query.event].topic)
        latencies_add(&counting->wait_lengths, row, cell);
    if (snapshot->has_totals && stack_coverage_includes(&counting->coverage, resolved))
        stack_sums_add(&counting->stack_sums, &snapshot->query, resolved, row);
    if (cell->event != snapshot->query.event)
        return;
    snapshot->rows[row].trend[point] += (float)cell->weight;
    count_unnamed(counting, resolved);
}

/* A loop of its own lets the walks up the stacks overlap. */
static void count_cut(struct counting *counting, const struct resolved_cell *batch, size_t count)
{
    const struct selection *selection = counting->grouping.selection;
    for (const struct resolved_cell *resolved = batch; resolved < batch + count; resolved++)
        if (resolved->cell->event == selection->query->event &&
            stacks_is_cut(&selection->profile->stacks, resolved->callers) &&
            !is_time_running(counting->grouping.snapshot, resolved->cell))
            counting->cut_weight += resolved->cell->weight;
}

/* Walks the stacks of the stack sums that have been gathered, and empties their table. */
static void count_stack_sums(struct counting *counting, enum tree_part part)
{
    const struct selection *selection = counting->grouping.selection;
    for (uint32_t id = 1; id < counting->stack_sums.limit; id++) {
        const struct stack_sum *stack_sum = table_at(&counting->stack_sums, id);
        if (stack_sum->cell->event == selection->query->event &&
            stacks_is_cut(&selection->profile->stacks, stack_sum->callers))
            counting->cut_weight += stack_sum->weight;
    }
    if (!selection->query->no_totals)
        stack_sums_total(&counting->stack_sums, &counting->grouping);
    if (counting->tree)
        call_tree_add(counting->tree, &counting->stack_sums, &counting->grouping, part);
    table_clear(&counting->stack_sums);
}

static void count_cells(struct counting *counting)
{
    const struct snapshot *snapshot = counting->grouping.snapshot;
    struct resolved_cell batch[TABLE_BATCH];
    uint32_t rows[TABLE_BATCH];
    struct cell_cursor at = {0};
    size_t most_stack_sums = footprint_answer_limit(counting->grouping.selection->profile) / 2 /
                             (sizeof(struct stack_sum) + TABLE_OVERHEAD);
    for (size_t count; (count = selection_take(counting->grouping.selection, &at, batch));) {
        size_t point = trend_point(counting, batch->slice);
        grouping_rows(&counting->grouping, batch, count, rows);
        for (size_t i = 0; i < count; i++) {
            prefetch(snapshot_measure(snapshot, rows[i], batch[i].cell->event));
            prefetch(&snapshot->rows[rows[i]].trend[point]);
        }
        for (size_t i = 0; i < count; i++)
            count_cell(counting, &batch[i], rows[i], point);
        if (snapshot->tallies[TALLY_STACKS] && !snapshot->has_totals &&
            !counting->grouping.selection->profile->ignored.stacks)
            count_cut(counting, batch, count);
        if (counting->stack_sums.count > most_stack_sums)
            count_stack_sums(counting, TREE_SOME);
    }
}

static void note_thinned(struct snapshot *snapshot, uint64_t samples)
{
    if (!snapshot->tallies[TALLY_THINNED])
        notes_add_tallies(snapshot->notes, (uint64_t[TALLIES]){[TALLY_THINNED] = samples},
                          &(struct remedy_context){0});
    snapshot->tallies[TALLY_THINNED] = MAX(snapshot->tallies[TALLY_THINNED], samples);
}

static void count_stacks(struct counting *counting)
{
    const struct selection *selection = counting->grouping.selection;
    struct table *tree = counting->tree;
    count_stack_sums(counting, TREE_LAST);
    if (selection->query->baseline.to)
        comparison_add(&counting->grouping, tree, &counting->coverage, &counting->processes);
    if (tree)
        call_tree_finish(tree, counting->grouping.snapshot);
    note_thinned(counting->grouping.snapshot, counting->grouping.thinned_samples);
    table_destroy(&counting->stack_sums);
}

static void add_idle_cpus(struct grouping *grouping, const struct selection *selection)
{
    const struct snapshot *snapshot = grouping->snapshot;
    for (size_t cpu = 0; cpu < snapshot->load_count; cpu++) {
        struct resolved_cell idle = {.cell = &(struct cell){.cpu = cpu & LOW_BITS(CELL_CPU_BITS)},
                                     .frame = &(struct frame){0}};
        if (load_total(&snapshot->loads[cpu]) && selection_admits_cpu(selection, &idle))
            grouping_row(grouping, &idle);
    }
}

static void add_silent_hosts(struct grouping *grouping, const GArray *hosts)
{
    uint64_t only = query_host(&grouping->snapshot->query);
    for (size_t i = 0; hosts && i < hosts->len; i++) {
        struct resolved_cell none = {.cell = &(struct cell){0},
                                     .frame = &(struct frame){0},
                                     .task =
                                         &(struct task){.host = host_states_at(hosts, i)->name}};
        if (!only || only == none.task->host->id)
            grouping_row(grouping, &none);
    }
}

static void finish_percentiles(struct counting *counting, struct snapshot *snapshot)
{
    const struct source *source = snapshot->source;
    bool has_waits = false;
    for (size_t event = 0; event < source->event_count; event++)
        has_waits |= source_has_reasons(source, event);
    snapshot->latencies = latencies_finish(&counting->latencies, snapshot->row_count,
                                           source_has_detail(source, DETAIL_LATENCY));
    snapshot->wait_lengths =
        latencies_finish(&counting->wait_lengths, snapshot->row_count, has_waits);
}

void rows_build(struct snapshot *snapshot, const struct selection *selection)
{
    const struct query *query = selection->query;
    snapshot->splits_time = selection->with_running;
    snapshot->has_totals =
        query->shape == SHAPE_TREE ||
        (snapshot->tallies[TALLY_STACKS] && query_code_keys(query) && !query->no_totals);
    struct counting counting = {.shows_lines = keys_show_source(query->keys, query->key_count)};

    grouping_init(&counting.grouping, snapshot, selection);
    table_init(&counting.stack_sums, STACK_SUM_KEY_SIZE, sizeof(struct stack_sum));
    if (query->shape == SHAPE_TREE) {
        counting.tree = &counting.nodes;
        call_tree_init(counting.tree);
    }
    latencies_init(&counting.latencies);
    latencies_init(&counting.wait_lengths);
    row_processes_init(&counting.processes, query);
    lay_out_trend(&counting, selection);
    if (!selection->profile->ignored.stacks)
        counting.coverage = stack_coverage_measure(selection);
    count_cells(&counting);
    count_stacks(&counting);
    if (query->with_idle_cpus && query->key_count == 1 && query->keys[0] == &fixed_keys[KEY_CPU])
        add_idle_cpus(&counting.grouping, selection);
    if (query->shape == SHAPE_ROWS && query_lists_hosts(query))
        add_silent_hosts(&counting.grouping, selection->profile->hosts);
    row_processes_finish(&counting.processes, &counting.grouping, selection);
    wait_rows_build(&counting.grouping);
    grouping_finish(&counting.grouping);
    finish_percentiles(&counting, snapshot);
    struct remedy_context context = remedy_context_of(snapshot->source, query->may_download);
    notes_add_unnamed(snapshot->notes, counting.unnamed, snapshot->totals[query->event].weight,
                      &context);
    stack_coverage_report(&counting.coverage, snapshot);
    stack_coverage_destroy(&counting.coverage);
    held_add_notes(snapshot);
    snapshot->cut_weight = counting.cut_weight;
    notes_add_cut(snapshot->notes, counting.cut_weight, snapshot->totals[query->event].total,
                  &context);
}
