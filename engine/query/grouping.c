#include "engine/query/grouping.h"

#include <math.h>
#include <xxhash.h>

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
    *grouping =
        (struct grouping){.snapshot = snapshot,
                          .selection = selection,
                          .has_inlined = query_key_index(query, &fixed_keys[KEY_INLINED]) >= 0};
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
    g_clear_pointer(&grouping->by_name, g_hash_table_unref);
    g_free(grouping->row_of_frame);
}

static void add_row(struct grouping *grouping, uint64_t id, uint8_t kind)
{
    struct snapshot *snapshot = grouping->snapshot;
    size_t events = snapshot_measured_events(snapshot), index = snapshot->row_count++;
    if (index == grouping->capacity) {
        size_t capacity = grouping->capacity = MAX(64, grouping->capacity * 2);
        snapshot->rows = g_renew(struct row, snapshot->rows, capacity);
        snapshot->values =
            g_renew(struct value, snapshot->values, capacity * MAX(snapshot->query.key_count, 1));
        snapshot->measures = g_renew(struct measure, snapshot->measures, capacity * events);
        if (snapshot->splits_time)
            snapshot->times = g_renew(struct times, snapshot->times, capacity);
    }
    struct row *row = memset(&snapshot->rows[index], 0, sizeof *row);
    row->id = id;
    row->kind = kind;
    for (size_t event = 0; event < events; event++)
        snapshot->measures[index * events + event] = (struct measure){0};
    if (snapshot->splits_time)
        snapshot->times[index] = (struct times){0};
}

/* Returns the id of the resolved cell's row. */
static uint64_t identify(const struct selection *selection, const struct resolved_cell *resolved,
                         struct value *values)
{
    uint64_t id = 0;
    for (size_t i = 0; i < selection->query->key_count; i++) {
        struct value value = selection_value(selection, selection->query->keys[i], resolved);
        /* One by one: copying it whole so soon after it was written would stall. */
        id = hash_pair(id, value.id);
        values[i].id = value.id;
        values[i].number = value.number;
        values[i].text = value.text;
    }
    return id;
}

static uint32_t row_for(struct grouping *grouping, const struct resolved_cell *resolved,
                        uint64_t id, const struct value *values)
{
    struct snapshot *snapshot = grouping->snapshot;
    size_t key_count = snapshot->query.key_count;
    bool is_new;
    uint32_t row = table_claim(&grouping->ids, &id, sizeof id, &is_new) - 1;
    if (is_new) {
        *(uint64_t *)table_at(&grouping->ids, row + 1) = id;
        add_row(grouping, id, resolved->frame->kind);
    }
    for (size_t i = 0; (is_new || grouping->has_labels) && i < key_count; i++)
        snapshot->values[row * key_count + i] = values[i];
    return row;
}

/* Folded stacks mark kernel and generated code at the end of its name. */
static void *name_without_library(const struct query *query, const struct value *values)
{
    uint64_t id = 0;
    for (size_t i = 0; i < query->key_count; i++) {
        const char *name = key_is_symbol(query->keys[i]) ? values[i].text->chars : NULL;
        if (name) {
            bool is_marked = g_str_has_suffix(name, "_[k]") || g_str_has_suffix(name, "_[j]");
            id = XXH3_64bits_withSeed(name, strlen(name) - (is_marked ? strlen("_[k]") : 0), id);
        } else if (query->keys[i] != &fixed_keys[KEY_DSO]) {
            id = hash_pair(id, values[i].id);
        }
    }
    return GSIZE_TO_POINTER(id);
}

/* Of namesakes in several libraries, the heaviest is taken. */
void grouping_ignore_libraries(struct grouping *grouping)
{
    const struct snapshot *snapshot = grouping->snapshot;
    size_t event = snapshot->query.event;
    grouping->by_name = g_hash_table_new(NULL, NULL);
    for (size_t row = 0; row < snapshot->row_count; row++) {
        void *name = name_without_library(&snapshot->query, snapshot_values(snapshot, row));
        size_t rival = GPOINTER_TO_SIZE(g_hash_table_lookup(grouping->by_name, name));
        if (!rival || snapshot_measure(snapshot, row, event)->weight >
                          snapshot_measure(snapshot, rival - 1, event)->weight)
            g_hash_table_insert(grouping->by_name, name, GSIZE_TO_POINTER(row + 1));
    }
}

/* The row that stands for all with this row's names, which may be the row itself. */
static size_t heaviest_namesake(const struct grouping *grouping, size_t row)
{
    const struct snapshot *snapshot = grouping->snapshot;
    void *name = name_without_library(&snapshot->query, snapshot_values(snapshot, row));
    size_t namesake = GPOINTER_TO_SIZE(g_hash_table_lookup(grouping->by_name, name));
    return namesake ? namesake - 1 : row;
}

void grouping_share_baseline(struct grouping *grouping)
{
    struct snapshot *snapshot = grouping->snapshot;
    size_t event = snapshot->query.event;
    if (!grouping->by_name || !snapshot->row_count)
        return;
    /* By heaviest row: the weight of those namesakes that have not had their share yet. */
    double *waiting = g_new0(double, snapshot->row_count);
    for (size_t row = 0; row < snapshot->row_count; row++)
        waiting[heaviest_namesake(grouping, row)] +=
            (double)snapshot_measure(snapshot, row, event)->weight;
    for (size_t row = 0; row < snapshot->row_count; row++) {
        size_t heaviest = heaviest_namesake(grouping, row);
        double weight = (double)snapshot_measure(snapshot, row, event)->weight;
        if (row == heaviest || weight == 0)
            continue;
        uint64_t *left = &snapshot->rows[heaviest].before;
        uint64_t share = (uint64_t)round((double)*left * weight / waiting[heaviest]);
        snapshot->rows[row].before += share;
        *left -= share;
        waiting[heaviest] -= weight;
    }
    g_free(waiting);
}

size_t grouping_look_up(struct grouping *grouping, const struct resolved_cell *resolved)
{
    struct value values[MAX_KEYS];
    uint64_t id = identify(grouping->selection, resolved, values);
    if (grouping->by_name) {
        void *name = name_without_library(grouping->selection->query, values);
        size_t namesake = GPOINTER_TO_SIZE(g_hash_table_lookup(grouping->by_name, name));
        if (namesake)
            return namesake - 1;
    }
    return row_for(grouping, resolved, id, values);
}

void grouping_rows(struct grouping *grouping, const struct resolved_cell *batch, size_t count,
                   uint32_t *rows)
{
    struct value values[TABLE_BATCH][MAX_KEYS];
    uint64_t ids[TABLE_BATCH];
    size_t unknown[TABLE_BATCH], unknown_count = 0;
    uint32_t *row_of_frame = grouping->row_of_frame;
    for (size_t i = 0; i < count; i++)
        rows[i] = (row_of_frame ? row_of_frame[batch[i].frame_id] : 0) - 1;
    for (size_t i = 0; i < count; i++) {
        unknown[unknown_count] = i;
        unknown_count += rows[i] == UINT32_MAX;
    }
    for (size_t i = 0; i < unknown_count; i++)
        ids[i] = identify(grouping->selection, &batch[unknown[i]], values[i]);
    table_prefetch(&grouping->ids, ids, sizeof *ids, sizeof *ids, unknown_count);
    for (size_t i = 0; i < unknown_count; i++) {
        const struct resolved_cell *resolved = &batch[unknown[i]];
        rows[unknown[i]] = row_for(grouping, resolved, ids[i], values[i]);
        if (row_of_frame)
            row_of_frame[resolved->frame_id] = rows[unknown[i]] + 1;
    }
}
