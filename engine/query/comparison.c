#include "engine/query/comparison.h"

#include "engine/query/waits.h"

static size_t matching_event(const struct source *source, const struct event_kind *wanted)
{
    for (size_t event = 0; event < source->event_count; event++)
        if (g_str_equal(source->events[event].name, wanted->name))
            return event;
    return 0;
}

/* Threads and processes of another run have nothing in common with this one's. */
static bool goes_by_names(const struct query *query)
{
    for (size_t i = 0; i < query->key_count + query->filter_count; i++) {
        const struct key *key = query_key_or_filter(query, i);
        bool is_name =
            key->field && key->field->places[query->event].is_derived && key->field->is_text;
        if (key == &fixed_keys[KEY_PID] || key == &fixed_keys[KEY_TID] ||
            key == &wait_keys[WAIT_KEY_THREAD] || (key->field && !is_name))
            return false;
    }
    return true;
}

static bool has_symbols(const struct query *query)
{
    return query_key_index(query, &fixed_keys[KEY_SYMBOL]) >= 0 ||
           query_key_index(query, &fixed_keys[KEY_INLINED]) >= 0;
}

static bool covers_whole_run(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    return profile->ending && source_is_whole_run(profile->source) && selection->from == 0 &&
           selection->to == profile_now(profile);
}

static enum comparison_unit choose_unit(const struct selection *now, const struct selection *before)
{
    const struct source *source = now->profile->source, *old_source = before->profile->source;
    const struct event_kind *kind = &source->events[now->query->event];
    const struct event_kind *old = &old_source->events[before->query->event];
    bool are_whole = covers_whole_run(now) && covers_whole_run(before);
    if (source->is_timeless || old_source->is_timeless)
        return UNIT_PERCENT;
    if (kind->tracks_time && old->tracks_time)
        return are_whole ? UNIT_SECONDS : UNIT_CORES;
    if (!g_str_equal(kind->name, old->name))
        return UNIT_PERCENT;
    if (!are_whole)
        return UNIT_RATE;
    return kind->weighs_time ? UNIT_SECONDS : UNIT_COUNT;
}

/* What all the samples of a span come to. */
static double amount_in(enum comparison_unit unit, const struct event_kind *kind,
                        const struct measure *all, uint64_t span)
{
    switch (unit) {
    case UNIT_CORES:
        return (double)measure_cpu_time(all, kind) / (double)MAX(span, 1);
    case UNIT_RATE:
        return (double)all->weight / clock_seconds(MAX(span, 1));
    case UNIT_SECONDS:
        return clock_seconds(kind->weighs_time ? all->weight : measure_cpu_time(all, kind));
    case UNIT_COUNT:
        return (double)all->weight;
    default:
        return 100;
    }
}

static struct scale scale_of(enum comparison_unit unit, const struct event_kind *kind,
                             const struct measure *all, uint64_t span)
{
    double whole = amount_in(unit, kind, all, span);
    return (struct scale){whole / (double)MAX(all->weight, 1),
                          whole / (double)MAX(all->samples, 1)};
}

static void scale_by(struct scale *scale, double factor)
{
    scale->weight *= factor;
    scale->sample *= factor;
}

/* Calls come from the samples with stacks, which must then stand for their whole range. */
static void scale_to_calls(struct scale *scale, const struct stack_coverage *coverage, size_t event,
                           uint64_t weight)
{
    uint64_t included = stack_coverage_weight(coverage, event, weight);
    if (included != weight)
        scale_by(scale, (double)weight / (double)included);
}

/* The same for both sides of the snapshot's comparison, with a note on what the baseline lacks. */
static void compare_calls(struct snapshot *snapshot, const struct stack_coverage *coverage,
                          const struct stack_coverage *old_coverage, size_t old_event,
                          const struct measure *old, bool old_has_stacks)
{
    size_t event = snapshot->query.event;
    struct comparison *comparison = &snapshot->comparison;
    scale_to_calls(&comparison->now, coverage, event, snapshot->totals[event].weight);
    scale_to_calls(&comparison->before, old_coverage, old_event, old->weight);
    if (stack_coverage_weight(old_coverage, old_event, old->weight) < old->weight)
        notes_add_partial_baseline(snapshot->notes, true);
    else if (old->weight && !old_has_stacks && snapshot->tallies[TALLY_STACKS])
        notes_add_partial_baseline(snapshot->notes, false);
}

static void select_other_hosts(struct query *query, const struct selection *present)
{
    query->floor = present->from;
    query->end = present->to;
    for (size_t i = 0; i < query->filter_count; i++)
        query->filters[i].is_inverse = query->filters[i].key == &fixed_keys[KEY_HOST];
}

/* Both sides become amounts for one host that was there for the whole range. */
static void scale_to_one_host(struct comparison *comparison, const struct selection *present)
{
    const GArray *hosts = present->profile->hosts;
    const struct host_span range = {present->from, present->to};
    uint64_t own = 0, others = 0;
    for (size_t i = 0; hosts && i < hosts->len; i++) {
        const struct host_state *host = host_states_at(hosts, i);
        *(host->name->id == query_host(present->query) ? &own : &others) +=
            host_time_within(host, range);
    }
    scale_by(&comparison->now, own ? (double)(range.to - range.from) / (double)own : 1);
    scale_by(&comparison->before, others ? (double)(range.to - range.from) / (double)others : 1);
}

void comparison_add(struct grouping *grouping, struct table *tree,
                    const struct stack_coverage *coverage, struct row_processes *processes)
{
    struct snapshot *snapshot = grouping->snapshot;
    const struct selection *present = grouping->selection;
    const struct profile *profile = present->input->baseline ?: present->profile;
    struct query query = *present->query;
    query.floor = query.baseline.from;
    query.span = FOREVER;
    query.is_one_topic = false;
    query.end = query.baseline.to;
    if (query.baseline.is_a_range || query.baseline.is_other_hosts)
        profile = present->profile;
    if (!query.baseline.is_a_range && !goes_by_names(&query))
        return;
    if (query.baseline.is_other_hosts)
        select_other_hosts(&query, present);
    const struct event_kind *kind = &snapshot->source->events[query.event];
    query.event = matching_event(profile->source, kind);
    struct selection before = selection_make(profile, &query, query.end);
    if (before.from == before.to)
        return; /* a range that a live run has not reached */
    waits_open(&before);
    before.with_running = false;
    before.wants = profile == present->profile ? present->wants : present->baseline_wants;

    /* Folded stacks, which alone have threads as their roots, name no libraries. */
    if (profile->source->roots_are_threads != snapshot->source->roots_are_threads &&
        has_symbols(&query))
        grouping_ignore_libraries(grouping);
    /* Those do not say which of their frames are a runtime's, either. */
    if (present->profile->stacks.has_runtime && !query.is_native && has_symbols(&query) &&
        !profile->stacks.has_runtime && !profile->source->roots_are_threads)
        notes_add_native_baseline(snapshot->notes);

    struct measure all = {0};
    bool has_stacks = false;
    size_t present_rows = snapshot->row_count;
    struct stack_coverage old_coverage = {0};
    if (tree)
        old_coverage = stack_coverage_measure(&before);
    struct table stack_sums;
    table_init(&stack_sums, STACK_SUM_KEY_SIZE, sizeof(struct stack_sum));
    grouping_select(grouping, &before);
    FOR_EACH_SELECTED (resolved, &before) {
        if (resolved.cell->event != query.event)
            continue;
        size_t row = grouping_row(grouping, &resolved);
        snapshot->rows[row].before += resolved.cell->weight;
        if (processes->rows && row >= present_rows && profile == present->profile)
            row_processes_add(processes, row, resolved.task);
        measure_add(&all, resolved.cell);
        has_stacks |= !resolved.is_flat;
        if (tree && stack_coverage_includes(&old_coverage, &resolved))
            stack_sums_add(&stack_sums, &query, &resolved, row);
    }
    grouping_share_baseline(grouping);
    if (tree)
        call_tree_add(tree, &stack_sums, grouping, TREE_BASELINE);
    table_destroy(&stack_sums);
    waits_close(&before);
    grouping_select(grouping, present);

    const struct event_kind *old = &profile->source->events[query.event];
    enum comparison_unit unit = choose_unit(present, &before);
    snapshot->comparison = (struct comparison){
        .unit = unit,
        .now = scale_of(unit, kind, &snapshot->totals[present->query->event],
                        snapshot->to - snapshot->from),
        .before = scale_of(unit, old, &all, before.to - before.from),
    };
    if (query.baseline.is_other_hosts)
        scale_to_one_host(&snapshot->comparison, present);
    if (tree)
        compare_calls(snapshot, coverage, &old_coverage, query.event, &all, has_stacks);
    stack_coverage_destroy(&old_coverage);
}
