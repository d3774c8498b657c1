#include "tui/screen/subject.h"

#include "engine/host/proc.h"
#include "tui/screen/asked.h"
#include "tui/screen/places.h"

#define ANSWER_PATIENCE (5 * SECOND)

/* The engine is asked for the processes, beside those of the row's keys that are about code. */
static struct query query_for(struct screen *screen, const struct focus *focus)
{
    struct query query = screen->snapshot->query;
    query.shape = SHAPE_ROWS;
    query.baseline = (struct baseline){0};
    query.focus.count = 0;
    query.no_totals = query.lets_event_change = false;
    query.keys[0] = &fixed_keys[KEY_PID];
    query.key_count = 1;
    if (screen->snapshot->hosts)
        query.keys[query.key_count++] = &fixed_keys[KEY_HOST];
    for (const struct filter *filter = focus->filters; filter < focus->filters + focus->count;
         filter++) {
        if (filter->key->of_code && query.key_count < MAX_KEYS)
            query.keys[query.key_count++] = filter->key;
        else if (query.filter_count < MAX_FILTERS)
            query.filters[query.filter_count++] = *filter;
    }
    if (focus->name && query_key_index(&query, &fixed_keys[KEY_DSO]) < 0 &&
        query.key_count < MAX_KEYS)
        query.keys[query.key_count++] = &fixed_keys[KEY_DSO];
    query.serial = ++screen->query.serial;
    query.seen = query.patience = 0;
    return query;
}

/* NULL if the engine does not answer. */
static struct snapshot *ask(struct client *client, const struct query *query)
{
    client_ask(client, query);
    uint64_t deadline = clock_now() + ANSWER_PATIENCE;
    struct snapshot *answer;
    while ((answer = client_answer(client, deadline)) && answer->query.serial != query->serial)
        snapshot_free(answer);
    return answer;
}

static bool is_in_focus(const struct snapshot *answer, size_t row, const struct focus *focus)
{
    for (size_t i = 0; i < focus->count; i++) {
        int index = query_key_index(&answer->query, focus->filters[i].key);
        if (index >= 0 && snapshot_values(answer, row)[index].id != focus->filters[i].id)
            return false;
    }
    return true;
}

static void take_row(struct subject *subject, const struct snapshot *answer, size_t row)
{
    const struct value *values = snapshot_values(answer, row);
    subject->process = values[0];
    text_ref(subject->process.text);
    subject->host = answer->hosts ? values[1].id : 0;
    int dso = query_key_index(&answer->query, &fixed_keys[KEY_DSO]);
    for (size_t i = 0; dso >= 0 && !subject->function && i < answer->query.key_count; i++) {
        if (key_is_symbol(answer->query.keys[i])) {
            subject->dso = text_ref(values[dso].text);
            subject->function = text_ref(values[i].text);
            subject->kind = answer->rows[row].kind;
        }
    }
}

static void take_heaviest(struct subject *subject, const struct snapshot *answer,
                          const struct focus *focus)
{
    size_t matches = 0, heaviest = 0;
    uint64_t most = 0;
    for (size_t row = 0; row < answer->row_count; row++) {
        if (!is_in_focus(answer, row, focus))
            continue;
        const struct measure *measure = snapshot_measure(answer, row, answer->query.event);
        /* Nothing can be asked of the idle task, so any process comes before it. */
        uint64_t weight =
            snapshot_values(answer, row)->number > 0 ? MAX(measure->weight, measure->total) : 0;
        if (!matches++ || weight > most) {
            heaviest = row;
            most = weight;
        }
    }
    if (matches)
        take_row(subject, answer, heaviest);
    subject->is_one_of_several = matches > 1;
}

/* The code of a function is about that function, and a single event about its thread. */
static void find_focus(struct screen *screen, struct focus *focus)
{
    const struct snapshot *snapshot = screen->snapshot;
    if (snapshot->query.shape == SHAPE_CODE && snapshot->row_count) {
        const struct value *values = snapshot_values(snapshot, 0);
        const struct place *place = screen_place(screen);
        *focus = place->focus;
        if (!focus->count)
            *focus = (struct focus){
                {{&fixed_keys[KEY_SYMBOL], .id = values[CODE_KEY_SYMBOL].text->id}}, .count = 1};
        focus->name = values[CODE_KEY_SYMBOL].text;
    } else if (snapshot->query.shape == SHAPE_EVENTS && snapshot->row_count) {
        const struct value *values = snapshot_values(snapshot, screen_place(screen)->cursor);
        *focus =
            (struct focus){{{&fixed_keys[KEY_TID], .id = values[EVENT_KEY_THREAD].id}}, .count = 1};
    } else if (!place_focus(screen, focus)) {
        *focus = (struct focus){0};
    }
}

/* A question that has counted nothing yet is still about its process, which earlier samples name.
 */
static void take_asked_process(struct screen *screen, struct subject *subject)
{
    const struct focus none = {0};
    struct query query = query_for(screen, &none);
    query.is_one_topic = false;
    query.floor = query.end = 0;
    query.span = FOREVER;
    g_autoptr(Snapshot) answer = ask(screen->run->client, &query);
    for (size_t row = 0; answer && row < answer->row_count && !subject->process.text; row++)
        if (snapshot_values(answer, row)->number == asked_process(screen))
            take_row(subject, answer, row);
}

void subject_find(struct screen *screen, struct subject *subject)
{
    *subject = (struct subject){0};
    struct focus focus;
    find_focus(screen, &focus);
    struct query query = query_for(screen, &focus);
    g_autoptr(Snapshot) answer = ask(screen->run->client, &query);
    if (answer)
        take_heaviest(subject, answer, &focus);
    if (!subject->process.text && asked_process(screen))
        take_asked_process(screen, subject);
    /* Only a host itself can tell that its process has gone. */
    const struct source *source = screen->snapshot->source;
    subject->is_running = source_is_running(source) && subject->process.number > 0 &&
                          (!source->is_live || proc_process_runs((int32_t)subject->process.number));
    screen_ask(screen);
}

void subject_clear(struct subject *subject)
{
    text_unref(subject->process.text);
    text_unref(subject->dso);
    text_unref(subject->function);
    *subject = (struct subject){0};
}
