/* Samples with the same callers and the same row, gathered so that each stack is walked once. */
#pragma once

#include "engine/query/grouping.h"

/* The first three members are the key. */
struct stack_sum {
    uint32_t callers, row;
    uint64_t
        context; /* the event, and the name of the thread or process if the query goes by that */
    uint64_t samples, weight;
    const struct cell *cell; /* one of them, */
    uint32_t frame;          /* and its own frame */
};

#define STACK_SUM_KEY_SIZE offsetof(struct stack_sum, samples)

/* Adds a cell, which belongs to `row`, to a table of struct stack_sum. It borrows the cell. */
static inline void stack_sums_add(struct table *stack_sums, const struct query *query,
                                  const struct resolved_cell *resolved, size_t row)
{
    uint64_t context = resolved->cell->event;
    if (query->by_thread)
        context += resolved->task->name_id;
    else if (query->by_process)
        context += resolved->task->process_name_id;
    uint64_t key[] = {resolved->callers | (uint64_t)row << 32, context};
    struct stack_sum *stack_sum = table_entry(stack_sums, key, STACK_SUM_KEY_SIZE);
    stack_sum->samples = saturating_add(stack_sum->samples, cell_samples(resolved->cell));
    stack_sum->weight = saturating_add(stack_sum->weight, resolved->cell->weight);
    stack_sum->cell = resolved->cell;
    stack_sum->frame = resolved->frame_id;
}

/* The resolved cell from which to walk up the sum's stack. It has no slice. */
static inline struct resolved_cell stack_sum_resolve(const struct selection *selection,
                                                     const struct stack_sum *stack_sum)
{
    const struct profile *profile = selection->profile;
    return (struct resolved_cell){
        .cell = stack_sum->cell,
        .task = tasks_at(&profile->tasks, stack_sum->cell->task),
        .frame = stacks_frame(&profile->stacks, stack_sum->frame),
        .frame_id = stack_sum->frame,
        .callers = stack_sum->callers,
        .view = (uint16_t)selection->view,
    };
}

/* Fills in each row's weight with that of its callees. Recursion counts once. */
void stack_sums_total(const struct table *stack_sums, struct grouping *grouping);
