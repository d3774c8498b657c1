#include "engine/query/stack_sums.h"

void stack_sums_total(const struct table *stack_sums, struct grouping *grouping)
{
    const struct profile *profile = grouping->selection->profile;
    struct snapshot *snapshot = grouping->snapshot;
    size_t events = snapshot_measured_events(snapshot);
    for (size_t row = 0; row < snapshot->row_count; row++)
        snapshot->rows[row].last_stack_sum = 0;
    table_warm(&profile->stacks.stacks, 4UL * stack_sums->count);
    for (uint32_t id = 1; id < stack_sums->limit; id++) {
        const struct stack_sum *stack_sum = table_at(stack_sums, id);
        struct resolved_cell resolved = stack_sum_resolve(grouping->selection, stack_sum);
        size_t event = stack_sum->cell->event;
        do {
            size_t row = grouping_row(grouping, &resolved);
            if (snapshot->rows[row].last_stack_sum != id)
                snapshot->measures[row * events + event].total += stack_sum->weight;
            snapshot->rows[row].last_stack_sum = id;
        } while (grouping_step_out(grouping, &resolved));
    }
}
