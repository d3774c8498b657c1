#include "tui/table/columns.h"

#include <inttypes.h>

static const struct measure *measure_of(struct figures figures)
{
    return snapshot_measure(figures.snapshot, figures.row, figures.event);
}

double figures_percent(struct figures figures)
{
    return percent_of(measure_of(figures)->weight, figures.snapshot->totals[figures.event].weight);
}

static double total_percent(struct figures figures)
{
    return percent_of(measure_of(figures)->total, figures.snapshot->totals[figures.event].weight);
}

static double samples(struct figures figures)
{
    return (double)measure_of(figures)->samples;
}

static double weight(struct figures figures)
{
    return (double)measure_of(figures)->weight;
}

static double cores(struct figures figures)
{
    const struct measure *measure = measure_of(figures);
    uint64_t busy = busy_time(&figures.snapshot->source->events[figures.event], measure->samples,
                              measure->weight);
    return clock_seconds(busy) / snapshot_seconds(figures.snapshot);
}

static double rate(struct figures figures)
{
    return weight(figures) / snapshot_seconds(figures.snapshot);
}

/* How far the latest point stands above the mean, so that sorting brings up what is rising. */
static double rise(struct figures figures)
{
    return (double)figures.snapshot->rows[figures.row].trend[TREND_POINTS - 1] - rate(figures);
}

const struct load *figures_load(struct figures figures)
{
    static const struct load unknown;
    size_t cpu = (size_t)snapshot_values(figures.snapshot, figures.row)->number;
    return cpu < figures.snapshot->load_count ? &figures.snapshot->loads[cpu] : &unknown;
}

static double load_user(struct figures figures)
{
    return percent_of(figures_load(figures)->user, load_total(figures_load(figures)));
}

static double load_kernel(struct figures figures)
{
    return percent_of(figures_load(figures)->kernel, load_total(figures_load(figures)));
}

static double load_idle(struct figures figures)
{
    return percent_of(figures_load(figures)->idle, load_total(figures_load(figures)));
}

static double load_busy(struct figures figures)
{
    return load_user(figures) + load_kernel(figures);
}

static double time_in(struct figures figures, enum thread_state state)
{
    const uint64_t *in = figures.snapshot->times[figures.row].in;
    return percent_of(in[state], in[STATE_RUNNING] + in[STATE_PREEMPTED] + in[STATE_BLOCKED]);
}

static double running(struct figures figures)
{
    return time_in(figures, STATE_RUNNING);
}

static double preempted(struct figures figures)
{
    return time_in(figures, STATE_PREEMPTED);
}

static double blocked(struct figures figures)
{
    return time_in(figures, STATE_BLOCKED);
}

static double threads_off_cpu(struct figures figures)
{
    return figures.snapshot->source->events[figures.event].is_off_cpu
               ? rate(figures) / (double)SECOND
               : 0;
}

static bool has_totals(const struct layout_request *request)
{
    return request->snapshot->has_totals;
}

static bool splits_time(const struct layout_request *request)
{
    return request->snapshot->splits_time;
}

static bool is_off_cpu(const struct layout_request *request)
{
    return request->snapshot->source->events[request->event].is_off_cpu;
}

static bool wants_samples(const struct layout_request *request)
{
    return request->show_samples || request->medium == IN_DATA;
}

static bool tracks_time(const struct layout_request *request)
{
    return request->snapshot->source->events[request->event].tracks_time;
}

static bool counts_occurrences(const struct layout_request *request)
{
    return !tracks_time(request) && !is_off_cpu(request);
}

static bool rows_are_cpus(const struct layout_request *request)
{
    const struct query *query = &request->snapshot->query;
    return query->key_count == 1 && query->keys[0] == &keys[KEY_CPU] &&
           request->snapshot->load_count;
}

enum { FOR_PEOPLE = ON_SCREEN | IN_TEXT, ANYWHERE = FOR_PEOPLE | IN_DATA };

/* clang-format off */
static const struct column before_keys[] = {
    {"Self",    "percent", figures_percent, show_percent, NULL, ANYWHERE, LOOK_HEAT, .width = 6},
    {"Total",   "total_percent", total_percent, show_percent, has_totals, ANYWHERE, .width = 6},
    {"",        NULL, figures_percent, NULL, NULL, ON_SCREEN, LOOK_BAR, 16, .needs_room = 120},
    {"Samples", "samples", samples, show_integer, wants_samples, ANYWHERE, .width = 8},
    {"Weight",  "weight", weight, show_integer, NULL, .media = IN_DATA},
    {"Cores",   "cores", cores, show_hundredths, tracks_time, ANYWHERE, .width = 6, 50},
    {"Rate/s",  "rate", rate, show_scaled, counts_occurrences, ANYWHERE, .width = 7, 50},
    {"Threads", "threads", threads_off_cpu, show_hundredths, is_off_cpu, ANYWHERE, .width = 8, 50},
    {"Running", "running_percent", running, show_percent, splits_time, ANYWHERE, .width = 8},
    {"Preempt", "preempted_percent", preempted, show_percent, splits_time, ANYWHERE, .width = 8},
    {"Blocked", "blocked_percent", blocked, show_percent, splits_time, ANYWHERE, .width = 8},
    {"Trend",   NULL, rise, NULL, NULL, ON_SCREEN, LOOK_TREND, TREND_POINTS, .needs_room = 70},
};

static const struct column after_keys[] = {
    {"User",   "user_percent", load_user, show_whole_percent, rows_are_cpus, ANYWHERE, .width = 5},
    {"Kernel", "kernel_percent", load_kernel, show_whole_percent, rows_are_cpus, ANYWHERE,
     .width = 7},
    {"Idle",   "idle_percent", load_idle, show_whole_percent, rows_are_cpus, ANYWHERE, .width = 5},
    {"Load",   NULL, load_busy, NULL, rows_are_cpus, ON_SCREEN, LOOK_LOAD, .needs_room = 70},
};
/* clang-format on */

static bool applies(const struct column *column, const struct layout_request *request)
{
    struct layout_request other = *request;
    for (other.event = 0; request->every_event && column->applies &&
                          other.event < request->snapshot->source->event_count;
         other.event++)
        if (column->applies(&other))
            return true;
    return !column->applies || column->applies(request);
}

static void add_figures(struct columns *columns, const struct column *table, size_t count,
                        const struct layout_request *request)
{
    for (const struct column *column = table; column < table + count; column++) {
        if (column->media & request->medium && applies(column, request)) {
            columns->at[columns->count] = *column;
            columns->at[columns->count++].event = request->event;
        }
    }
}

static void add_keys(struct columns *columns, const struct query *query)
{
    for (size_t i = 0; i < query->key_count; i++) {
        const struct key *key = query->keys[i];
        struct column column = {key->title, key->name,
                                .look = key->numeric ? LOOK_NUMBER : LOOK_NAME, .key = key,
                                .key_index = i};
        columns->at[columns->count++] = column;
        if (key->label && query_key_index(query, key_named(key->label)) < 0)
            columns->at[columns->count++] = (struct column){
                key->label_title, key->label, .look = LOOK_NAME, .key = key, .key_index = i};
    }
}

/* With several events, each has a column of shares under its own name. */
static void add_events(struct columns *columns, const struct layout_request *request)
{
    const struct source *source = request->snapshot->source;
    size_t shown = MIN(source->event_count, MAX_EVENT_COLUMNS),
           first = request->event / MAX_EVENT_COLUMNS * MAX_EVENT_COLUMNS;
    for (size_t event = first; event < MIN(first + shown, source->event_count); event++) {
        struct column *column = &columns->at[columns->count++];
        *column = before_keys[0];
        column->event = event;
        if (source->event_count == 1)
            continue;
        const char *name = source->events[event].name;
        column->title = name;
        column->width = MAX(column->width, text_width(name) + 1);
        column->needs_room = event != request->event;
    }
}

void columns_lay_out(struct columns *columns, const struct layout_request *request)
{
    columns->count = 0;
    if (request->medium == IN_DATA)
        add_keys(columns, &request->snapshot->query);
    if (request->medium == IN_DATA)
        add_figures(columns, before_keys, 1, request);
    else
        add_events(columns, request);
    add_figures(columns, before_keys + 1, G_N_ELEMENTS(before_keys) - 1, request);
    if (request->medium != IN_DATA)
        add_keys(columns, &request->snapshot->query);
    add_figures(columns, after_keys, G_N_ELEMENTS(after_keys), request);
}

/* Every thread leaves the CPU in the same function, so there only totals tell rows apart. */
const struct column *columns_default_sort(const struct columns *columns,
                                          const struct snapshot *snapshot, size_t event)
{
    bool by_total = snapshot->has_totals && snapshot->source->events[event].is_off_cpu &&
                    !snapshot->query.hide_kernel;
    const struct column *column = columns->at;
    while (column->event != event || column->number != (by_total ? total_percent : figures_percent))
        column++;
    return column;
}

double column_number(const struct column *column, const struct snapshot *snapshot, size_t row)
{
    if (column->key)
        return (double)snapshot_values(snapshot, row)[column->key_index].number;
    return column->number(figures_of(snapshot, row, column->event));
}

const char *column_name(const struct column *column, const struct snapshot *snapshot, size_t row)
{
    const struct text *text = snapshot_values(snapshot, row)[column->key_index].text;
    return text ? text->chars : "";
}

struct shown column_datum(const struct column *column, const struct snapshot *snapshot, size_t row)
{
    struct shown shown;
    if (column->key)
        g_snprintf(shown.chars, sizeof shown.chars, "%" PRId64,
                   snapshot_values(snapshot, row)[column->key_index].number);
    else
        g_snprintf(shown.chars, sizeof shown.chars, column->show == show_integer ? "%.0f" : "%.4f",
                   column_number(column, snapshot, row));
    return shown;
}

const char *column_text(const struct column *column, const struct snapshot *snapshot, size_t row,
                        struct shown *room)
{
    if (column->look == LOOK_NAME)
        return column_name(column, snapshot, row);
    *room = column->key ? column_datum(column, snapshot, row)
                        : column->show(column_number(column, snapshot, row));
    return room->chars;
}
