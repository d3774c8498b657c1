#include "engine/query/subtotals.h"

#include "engine/base/table.h"

bool subtotals_query(const struct snapshot *snapshot, struct query *query)
{
    *query = snapshot->query;
    if (!query->is_hierarchy || query->shape != SHAPE_ROWS || query->key_count < 2)
        return false;
    query->key_count--;
    query->with_idle_cpus = query->with_ancestors = false;
    if (!snapshot->comparison.unit)
        query->baseline = (struct baseline){0};
    return true;
}

/* Stands for a row's values of its first `count` keys. */
static uint64_t group_id(const struct snapshot *snapshot, size_t row, size_t count)
{
    uint64_t id = 0;
    for (size_t i = 0; i < count; i++)
        id = hash_pair(id, snapshot_values(snapshot, row)[i].id);
    return id;
}

/* For each row, the index of its group. A row that only a baseline has may get the count. */
static uint32_t *find_groups(const struct snapshot *snapshot, const struct snapshot *groups)
{
    size_t keys = groups->query.key_count;
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    for (size_t group = 0; group < groups->row_count; group++)
        g_hash_table_insert(by_id, GSIZE_TO_POINTER(group_id(groups, group, keys)),
                            GSIZE_TO_POINTER(group + 1));
    uint32_t *group_of = g_new(uint32_t, snapshot->row_count + 1);
    for (size_t row = 0; row < snapshot->row_count; row++) {
        void *found = g_hash_table_lookup(by_id, GSIZE_TO_POINTER(group_id(snapshot, row, keys)));
        group_of[row] = (uint32_t)(found ? GPOINTER_TO_SIZE(found) - 1 : groups->row_count);
    }
    return group_of;
}

/* Callees are in their caller's thread, so without a key for code a group's total is its own. */
static void take_weights_as_totals(struct snapshot *groups)
{
    groups->has_totals = true;
    for (size_t i = 0; i < groups->row_count * snapshot_measured_events(groups); i++)
        groups->measures[i].total = groups->measures[i].weight;
    for (size_t event = 0; event < groups->source->event_count; event++)
        groups->totals[event].total = groups->totals[event].weight;
}

void subtotals_attach(struct snapshot *snapshot, struct snapshot *groups)
{
    if (snapshot->has_totals && !snapshot->is_partly_without_stacks && !groups->has_totals)
        take_weights_as_totals(groups);

    uint32_t *group_of = find_groups(snapshot, groups);
    uint32_t *starts = g_new0(uint32_t, groups->row_count + 1);
    uint32_t *members = g_new(uint32_t, snapshot->row_count + 1);
    for (size_t row = 0; row < snapshot->row_count; row++)
        starts[group_of[row]]++;
    /* Each becomes the end of its group, and moves to the start as the group is filled. */
    for (size_t group = 1; group <= groups->row_count; group++)
        starts[group] += starts[group - 1];
    for (size_t row = 0; row < snapshot->row_count; row++)
        members[--starts[group_of[row]]] = (uint32_t)row;
    g_free(group_of);
    snapshot->subtotals = g_new(struct subtotals, 1);
    *snapshot->subtotals = (struct subtotals){groups, members, starts};
}

void subtotals_free(struct subtotals *subtotals)
{
    if (!subtotals)
        return;
    snapshot_free(subtotals->groups);
    g_free(subtotals->members);
    g_free(subtotals->starts);
    g_free(subtotals);
}
