#include "engine/query/stack_coverage.h"

struct stack_coverage stack_coverage_measure(const struct selection *selection)
{
    struct stack_coverage coverage = {.source = selection->profile->source, .from = FOREVER};
    bool has_flat = false;
    /* The tallies tell the times, since a store can hold all its cells in its last slice. */
    for (const struct slice *slice = selection->first; slice < selection->end; slice++) {
        has_flat |= slice->tallies[TALLY_FLAT] > 0;
        if (slice->tallies[TALLY_STACKS]) {
            coverage.from = MIN(coverage.from, slice->start);
            coverage.to = slice->end;
        }
    }
    if (!has_flat || !coverage.to)
        return coverage;
    coverage.weights = g_new0(uint64_t, coverage.source->event_count);
    struct selection waiting = *selection;
    waiting.with_running = false; /* time on a CPU is no part of the off-CPU event's weight */
    FOR_EACH_SELECTED (resolved, &waiting) {
        uint64_t *weight = &coverage.weights[resolved.cell->event];
        if (cell_has_stack(coverage.source, &resolved))
            *weight = saturating_add(*weight, resolved.cell->weight);
    }
    return coverage;
}

void stack_coverage_destroy(struct stack_coverage *coverage)
{
    g_clear_pointer(&coverage->weights, g_free);
}

uint64_t stack_coverage_weight(const struct stack_coverage *coverage, size_t event, uint64_t weight)
{
    return coverage->weights && coverage->weights[event] ? coverage->weights[event] : weight;
}

void stack_coverage_report(const struct stack_coverage *coverage, struct snapshot *snapshot)
{
    for (size_t event = 0; event < snapshot->source->event_count; event++) {
        struct measure *all = &snapshot->totals[event];
        all->total = stack_coverage_weight(coverage, event, all->weight);
    }
    size_t event = snapshot->query.event;
    uint64_t weight = snapshot->totals[event].weight;
    if (!snapshot->has_totals || !coverage->weights || coverage->weights[event] >= weight)
        return;
    snapshot->is_partly_without_stacks = true;
    if (!coverage->weights[event]) {
        notes_add_no_stacks(snapshot->notes, snapshot->source->events[event].name);
        return;
    }
    /* It must not read as none or as all. */
    double percent = 100 * (double)coverage->weights[event] / (double)weight;
    snapshot->percent_with_stacks = CLAMP(percent, 0.1, 99.9);
    notes_add_partial_stacks(snapshot->notes, snapshot->percent_with_stacks, coverage->from,
                             coverage->to);
}
