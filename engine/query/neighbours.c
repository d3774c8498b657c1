#include "engine/query/neighbours.h"

#include "engine/base/number.h"

static int by_weight(const void *first, const void *second, void *snapshot)
{
    const struct neighbour *a = first, *b = second;
    return COMPARE(b->weight, a->weight)
               ?: strcmp(snapshot_name(snapshot, a->row), snapshot_name(snapshot, b->row));
}

GArray *neighbours_of(const struct snapshot *snapshot, size_t row, bool callers)
{
    struct count {
        uint64_t weight;
        uint32_t counted_until; /* calls before this index are inside one that was counted */
    } *counts = g_new0(struct count, snapshot->row_count);
    for (uint32_t i = 1; i < snapshot->call_count; i++) {
        const struct call *call = &snapshot->calls[i], *parent = &snapshot->calls[call->parent];
        if (!call->parent || (callers ? call : parent)->row != row)
            continue;
        struct count *count = &counts[(callers ? parent : call)->row];
        if (i >= count->counted_until)
            *count = (struct count){count->weight + call->total, call->end};
    }
    GArray *neighbours = g_array_new(FALSE, FALSE, sizeof(struct neighbour));
    for (uint32_t other = 0; other < snapshot->row_count; other++)
        if (counts[other].weight)
            g_array_append_vals(neighbours, &(struct neighbour){other, counts[other].weight}, 1);
    g_free(counts);
    g_array_sort_with_data(neighbours, by_weight, (void *)snapshot);
    return neighbours;
}
