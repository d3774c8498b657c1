#include "engine/query/grouping.h"

void grouping_select(struct grouping *grouping, const struct selection *selection)
{
    const struct query *query = selection->query;
    grouping->selection = selection;
    g_free(grouping->row_of_frame);
    grouping->row_of_frame = query_code_keys(query) == query->key_count
                                 ? g_new0(uint32_t, selection->profile->stacks.frames.limit)
                                 : NULL;
}

void grouping_init(struct grouping *grouping, struct snapshot *snapshot,
                   const struct selection *selection)
{
    const struct query *query = selection->query;
    *grouping = (struct grouping){.snapshot = snapshot,
                                  .selection = selection,
                                  .has_inlined = query_key_index(query, &keys[KEY_INLINED]) >= 0};
    for (size_t i = 0; i < query->key_count; i++)
        grouping->has_labels |= query->keys[i]->label != NULL;
    grouping_select(grouping, selection);
    table_init(&grouping->ids, sizeof(uint64_t), sizeof(uint64_t));
}

void grouping_finish(struct grouping *grouping)
{
    const struct snapshot *snapshot = grouping->snapshot;
    values_hold(snapshot->values, snapshot->row_count * snapshot->query.key_count, 1);
    table_destroy(&grouping->ids);
    g_free(grouping->row_of_frame);
}

static void add_row(struct grouping *grouping, struct row row)
{
    struct snapshot *snapshot = grouping->snapshot;
    size_t events = snapshot->source->event_count, index = snapshot->row_count++;
    if (index == grouping->capacity) {
        size_t capacity = grouping->capacity = MAX(64, grouping->capacity * 2);
        snapshot->rows = g_renew(struct row, snapshot->rows, capacity);
        snapshot->values =
            g_renew(struct value, snapshot->values, capacity * MAX(snapshot->query.key_count, 1));
        snapshot->measures = g_renew(struct measure, snapshot->measures, capacity * events);
        if (snapshot->splits_time)
            snapshot->times = g_renew(struct times, snapshot->times, capacity);
    }
    snapshot->rows[index] = row;
    for (size_t event = 0; event < events; event++)
        snapshot->measures[index * events + event] = (struct measure){0};
    if (snapshot->splits_time)
        snapshot->times[index] = (struct times){0};
}

size_t grouping_look_up(struct grouping *grouping, const struct subject *subject)
{
    struct snapshot *snapshot = grouping->snapshot;
    const struct query *query = grouping->selection->query;
    struct value values[MAX_KEYS];
    uint64_t id = 0;
    for (size_t i = 0; i < query->key_count; i++) {
        values[i] = selection_value(grouping->selection, query->keys[i], subject);
        id = hash_pair(id, values[i].id);
    }
    size_t row = table_intern(&grouping->ids, &id, sizeof id) - 1;
    bool is_new = row == snapshot->row_count;
    if (is_new)
        add_row(grouping, (struct row){.id = id, .kind = subject->frame->kind});
    if (is_new || grouping->has_labels)
        memcpy(&snapshot->values[row * query->key_count], values,
               query->key_count * sizeof *values);
    return row;
}
