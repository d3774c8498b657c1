#include "tui/table/branches.h"

#include "engine/base/number.h"
#include "tui/table/quantities.h"

static int lightest_first(const void *first, const void *second, void *calls)
{
    const struct branch *a = first, *b = second;
    return COMPARE(((const struct call *)calls)[a->call].total,
                   ((const struct call *)calls)[b->call].total)
               ?: COMPARE(b->call, a->call);
}

/* An only child that takes all of the weight is not indented, so that long chains stay in sight. */
void branches_push_children(GArray *stack, const struct call *calls, struct branch parent,
                            const struct call_graph *graph)
{
    const struct call *above = &calls[parent.call];
    uint64_t whole = graph->style == CALLS_FRACTAL ? above->total : calls->total;
    unsigned first = stack->len;
    bool has_siblings = above->total < calls[above->parent].total;
    for (uint32_t child = parent.call + 1; child < above->end; child = calls[child].end) {
        struct branch branch = {.call = child, .indent = parent.indent};
        bool takes_all = calls[child].total >= above->total;
        if (parent.call && (has_siblings || !takes_all))
            branch.indent++;
        if (percent_of(calls[child].total, whole) >= graph->threshold)
            g_array_append_val(stack, branch);
    }
    unsigned count = stack->len - first;
    if (count)
        qsort_r(&g_array_index(stack, struct branch, first), count, sizeof parent, lightest_first,
                (void *)calls);
    if (graph->limit && count > graph->limit)
        g_array_remove_range(stack, first, count - (unsigned)graph->limit);
}
