#include "engine/query/rows.h"

struct grouping {
    struct snapshot *snapshot;
    const struct selection *selection;
    const struct query *query;
    bool shows_lines;
    size_t event_count, capacity;
    struct table ids;       /* a row's id, to its index + 1 */
    bool has_labels;        /* some key is a number with a name beside it, which can change */
    uint32_t *row_of_frame; /* index + 1, when all keys are of code */
    struct gap_tally gaps[GAP_KINDS];
};

static void grow(struct grouping *grouping)
{
    struct snapshot *snapshot = grouping->snapshot;
    grouping->capacity = MAX(64, grouping->capacity * 2);
    snapshot->rows = g_renew(struct row, snapshot->rows, grouping->capacity);
    snapshot->values = g_renew(struct value, snapshot->values,
                               grouping->capacity * MAX(grouping->query->key_count, 1));
    snapshot->measures =
        g_renew(struct measure, snapshot->measures, grouping->capacity * grouping->event_count);
}

/* The values' texts are borrowed until all rows are built. */
static size_t row_of(struct grouping *grouping, const struct subject *subject)
{
    struct snapshot *snapshot = grouping->snapshot;
    size_t key_count = grouping->query->key_count;
    struct value values[MAX_KEYS];
    uint64_t id = 0;
    for (size_t i = 0; i < key_count; i++) {
        values[i] = selection_value(grouping->selection, grouping->query->keys[i], subject);
        id = hash_words((uint64_t[]){id, values[i].id}, 2 * sizeof id);
    }
    size_t row = table_intern(&grouping->ids, &id, sizeof id) - 1;
    bool is_new = row == snapshot->row_count;
    if (is_new) {
        if (snapshot->row_count++ == grouping->capacity)
            grow(grouping);
        snapshot->rows[row] =
            (struct row){.id = id, .kind = subject->frame ? subject->frame->kind : CODE_USER};
        memset(&snapshot->measures[row * grouping->event_count], 0,
               grouping->event_count * sizeof(struct measure));
    }
    if (is_new || grouping->has_labels)
        memcpy(&snapshot->values[row * key_count], values, key_count * sizeof *values);
    return row;
}

/* What part of a slice's weight goes to each point of a trend, per second. */
struct spread {
    const struct slice *slice;
    size_t first, end;
    float shares[TREND_POINTS];
};

/* The points divide the span that was asked for, so they fill from the right as a run starts. */
static struct spread spread_of(const struct snapshot *snapshot, const struct slice *slice)
{
    uint64_t covered = snapshot->to - snapshot->from, asked = snapshot->query.span;
    double step = (double)(asked >= FOREVER ? covered : MAX(asked, covered)) / TREND_POINTS;
    struct spread spread = {slice, .first = TREND_POINTS};
    for (size_t point = 0; point < TREND_POINTS; point++) {
        double end = (double)snapshot->to - step * (double)(TREND_POINTS - 1 - point);
        double start = MAX(end - step, (double)snapshot->from);
        double overlap = MIN(end, (double)slice->end) - MAX(start, (double)slice->start);
        if (overlap < 1)
            continue;
        spread.shares[point] =
            (float)(overlap / (double)(slice->end - slice->start) / (end - start) * (double)SECOND);
        spread.first = MIN(spread.first, point);
        spread.end = point + 1;
    }

    return spread;
}

static void count_gap(struct grouping *grouping, const struct subject *subject)
{
    const struct frame *frame = subject->frame;
    enum gap gap = frame->naming.gap
                       ?: grouping->shows_lines && !frame->lines && frame->kind == CODE_USER
                          ? GAP_NO_LINES
                          : GAP_NONE;
    if (!gap)
        return;
    struct gap_tally *tally = &grouping->gaps[gap];
    gap_tally_add(tally, frame->naming.dso, subject->cell->weight);
    if (gap == GAP_GENERATED && !tally->remedy)
        tally->remedy = modules_at(&grouping->selection->profile->modules, frame->module)->remedy;
}

static void count_cell(struct grouping *grouping, const struct subject *subject,
                       const struct spread *spread)
{
    struct snapshot *snapshot = grouping->snapshot;
    const struct cell *cell = subject->cell;
    uint32_t unknown = 0, *known = grouping->row_of_frame
                                       ? &grouping->row_of_frame[subject->frame_id]
                                       : &unknown;
    if (!*known)
        *known = (uint32_t)row_of(grouping, subject) + 1;
    size_t row = *known - 1;
    measure_add(&snapshot->measures[row * grouping->event_count + cell->event], cell);
    measure_add(&snapshot->totals[cell->event], cell);
    if (cell->event != grouping->query->event)
        return;
    for (size_t point = spread->first; point < spread->end; point++)
        snapshot->rows[row].trend[point] += spread->shares[point] * (float)cell->weight;
    count_gap(grouping, subject);
}

static void add_idle_cpus(struct grouping *grouping)
{
    const struct snapshot *snapshot = grouping->snapshot;
    for (size_t cpu = 0; cpu < snapshot->load_count; cpu++)
        if (load_total(&snapshot->loads[cpu]))
            row_of(grouping, &(struct subject){.cell = &(struct cell){.cpu = (uint16_t)cpu}});
}

void rows_build(struct snapshot *snapshot, const struct selection *selection)
{
    const struct query *query = selection->query;
    struct grouping grouping = {.snapshot = snapshot,
                                .selection = selection,
                                .query = query,
                                .shows_lines = query_key_index(query, &keys[KEY_SRCLINE]) >= 0,
                                .event_count = snapshot->source->event_count};
    bool of_code = true;
    size_t frames = selection->profile->stacks.frames.limit;
    for (size_t i = 0; i < query->key_count; i++) {
        grouping.has_labels |= query->keys[i]->label != NULL;
        of_code &= query->keys[i]->of_code;
    }
    grouping.row_of_frame = of_code ? g_new0(uint32_t, frames) : NULL;
    table_init(&grouping.ids, sizeof(uint64_t), sizeof(uint64_t));
    snapshot->trend_from = selection->first < selection->end
                               ? spread_of(snapshot, selection->first).first
                               : TREND_POINTS;
    struct spread spread = {0};
    FOR_EACH_SUBJECT (subject, selection) {
        if (spread.slice != subject.slice)
            spread = spread_of(snapshot, subject.slice);
        count_cell(&grouping, &subject, &spread);
    }
    if (query->with_idle_cpus && query->key_count == 1 && query->keys[0] == &keys[KEY_CPU])
        add_idle_cpus(&grouping);
    values_hold(snapshot->values, snapshot->row_count * query->key_count, 1);
    notes_add_gaps(snapshot->notes, grouping.gaps, snapshot->totals[query->event].weight);
    table_destroy(&grouping.ids);
    g_free(grouping.row_of_frame);
}
