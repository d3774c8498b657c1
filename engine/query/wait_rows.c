#include "engine/query/wait_rows.h"

#include "engine/query/grouping.h"
#include "engine/query/wait_events.h"
#include "engine/query/waits.h"

/* The first two members are the key. */
struct part {
    uint64_t whole, id;
    uint64_t weight;
    struct text *text; /* borrowed */
};

enum { PART_KEY_SIZE = offsetof(struct part, weight) };

struct summing {
    struct grouping *grouping;
    struct wait_rows *waits;
    struct table threads, functions; /* of struct part */
};

static struct part *part_of(struct table *parts, uint64_t whole, struct value value)
{
    struct part *part =
        table_entry(parts, &(struct part){.whole = whole, .id = value.id}, PART_KEY_SIZE);
    part->text = value.text;
    return part;
}

static void add_thread(struct summing *summing, struct row_threads *threads, struct value thread,
                       uint64_t weight)
{
    struct part *part = part_of(&summing->threads, (uintptr_t)threads, thread);
    threads->count += !part->weight;
    if (threads->heaviest.text && threads->heaviest.text->id != thread.text->id) {
        const char *name = thread.text->chars, *other = threads->heaviest.text->chars;
        size_t length = pool_name_length(name);
        threads->differ_in_name = true;
        threads->differ_in_pool |=
            length != pool_name_length(other) || memcmp(name, other, length) != 0;
    }
    part->weight += weight;
    if (part->weight > threads->heaviest_weight) {
        threads->heaviest = thread;
        threads->heaviest_weight = part->weight;
    }
}

static void add_wait(struct summing *summing, const struct resolved_cell *resolved)
{
    const struct selection *selection = summing->grouping->selection;
    uint64_t weight = resolved->cell->weight;
    bool is_idle = waits_is_idle(selection, resolved);
    summing->waits->idle += is_idle ? weight : 0;
    if (is_idle && selection->query->hides_idle)
        return;
    size_t index = grouping_row(summing->grouping, resolved);
    g_assert(index < summing->waits->count);
    struct wait_row *row = &summing->waits->rows[index];
    row->idle += is_idle ? weight : 0;
    if (!query_lists_waits(selection->query))
        return;
    struct value waiter = selection_value(selection, &wait_keys[WAIT_KEY_THREAD], resolved);
    struct value waker = selection_value(selection, &wait_keys[WAIT_KEY_WAKER], resolved);
    add_thread(summing, &row->waiters, waiter, weight);
    add_thread(summing, &row->wakers, waker, weight);
    if (waits_is_deadlocked(selection, resolved)) {
        row->is_deadlocked = true;
        row->waiters.heaviest = waiter;
        row->wakers.heaviest = waker;
        row->waiters.heaviest_weight = row->wakers.heaviest_weight = UINT64_MAX;
    }
}

static void add_cells(struct summing *summing)
{
    struct selection all = *summing->grouping->selection;
    struct query query = *all.query;
    bool lists_waits = query_lists_waits(&query);
    query.hides_idle = false;
    query.is_one_topic &= !lists_waits;
    all.query = &query;
    all.with_running = lists_waits;
    const struct event_kind *events = all.profile->source->events;
    size_t clock = source_clock_for(all.profile->source, query.event);
    FOR_EACH_SELECTED (resolved, &all) {
        const struct cell *cell = resolved.cell;
        bool is_shown = lists_waits ? cell->event == query.event
                                    : events[cell->event].detail == DETAIL_STATE &&
                                          events[cell->event].topic == events[query.event].topic;
        if (!cell->weight)
            continue;
        if (is_shown && cell_is_time_running(&events[cell->event], cell))
            summing->waits->running += cell->weight;
        else if (is_shown)
            add_wait(summing, &resolved);
        else if (lists_waits && cell->event == clock)
            part_of(&summing->functions, 0, fixed_keys[KEY_SYMBOL].of(&resolved))->weight +=
                cell->weight;
    }
}

static struct text *take_heaviest(struct table *parts)
{
    struct part none = {0}, *heaviest = &none;
    for (uint32_t id = 1; id < parts->limit; id++)
        if (((struct part *)table_at(parts, id))->weight > heaviest->weight)
            heaviest = table_at(parts, id);
    heaviest->weight = 0;
    return text_ref(heaviest->text);
}

void wait_rows_build(struct grouping *grouping)
{
    struct snapshot *snapshot = grouping->snapshot;
    if (!query_lists_waits(&snapshot->query) && !snapshot->query.marks_idle)
        return;
    struct wait_rows *waits = snapshot->waits = g_new0(struct wait_rows, 1);
    waits->count = snapshot->row_count;
    waits->rows = g_new0(struct wait_row, waits->count);
    struct summing summing = {.grouping = grouping, .waits = waits};
    table_init(&summing.threads, PART_KEY_SIZE, sizeof(struct part));
    table_init(&summing.functions, PART_KEY_SIZE, sizeof(struct part));
    add_cells(&summing);
    for (struct wait_row *row = waits->rows; row < waits->rows + waits->count; row++) {
        text_ref(row->waiters.heaviest.text);
        text_ref(row->wakers.heaviest.text);
        int64_t waker = row->wakers.heaviest.number;
        row->is_waker_followed = waker && waits_follow_thread(grouping->selection, waker);
    }
    for (size_t i = 0; i < HOT_FUNCTIONS; i++)
        waits->hot_functions[i] = take_heaviest(&summing.functions);
    table_destroy(&summing.threads);
    table_destroy(&summing.functions);
}

void wait_rows_free(struct wait_rows *waits)
{
    if (!waits)
        return;
    for (size_t row = 0; row < waits->count; row++) {
        text_unref(waits->rows[row].waiters.heaviest.text);
        text_unref(waits->rows[row].wakers.heaviest.text);
    }
    for (size_t i = 0; i < HOT_FUNCTIONS; i++)
        text_unref(waits->hot_functions[i]);
    g_free(waits->rows);
    g_free(waits);
}
