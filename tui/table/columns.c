#include "tui/table/columns.h"

#include "engine/model/fields.h"
#include "engine/model/waits.h"
#include "tui/table/bytes.h"
#include "tui/table/process_columns.h"

#include <inttypes.h>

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

static void add_figures(struct columns *columns, const struct column *table,
                        const struct layout_request *request)
{
    for (const struct column *column = table; column->title; column++) {
        if (column->media & request->medium && applies(column, request)) {
            columns->at[columns->count] = *column;
            columns->at[columns->count++].event = request->event;
        }
    }
}

static void add_keys(struct columns *columns, const struct query *query, enum medium medium)
{
    for (size_t i = 0; i < query->key_count; i++) {
        const struct key *key = query->keys[i];
        bool is_number = key->numeric && !(key->field && key->field->string);
        struct column column = {key->title, key->name, .look = is_number ? LOOK_NUMBER : LOOK_NAME,
                                .key = key, .key_index = i};
        /* A device's number, as the kernel packs it, tells a person nothing. */
        if (medium != ON_SCREEN || !key->field || !key->field->is_device)
            columns->at[columns->count++] = column;
        if (key->label && query_key_index(query, key_named(key->label)) < 0)
            columns->at[columns->count++] = (struct column){
                key->label_title, key->label, .look = LOOK_NAME, .key = key, .key_index = i};
    }
}

static void give_keys_units(struct columns *columns, const struct source *source)
{
    for (struct column *column = columns->at; column < columns->at + columns->count; column++)
        if (column->key && field_is_bytes(column->key->field, source))
            column->show = show_bytes;
}

static struct column share_column(size_t event)
{
    struct column column = figures_before_keys[0];
    column.event = event;
    return column;
}

/* With several events, each has a column of shares under its own name. */
static void add_events(struct columns *columns, const struct layout_request *request)
{
    const struct source *source = request->snapshot->source;
    size_t events[MAX_EVENTS], count = 0, first = 0;
    for (size_t event = 0; event < source->event_count; event++) {
        if (event == request->event)
            first = count / MAX_EVENT_COLUMNS * MAX_EVENT_COLUMNS;
        const struct event_kind *kind = &source->events[event];
        if (kind->topic == source->events[request->event].topic &&
            (event == request->event || !kind_is_auxiliary(kind)))
            events[count++] = event;
    }
    for (size_t i = first; i < MIN(first + MAX_EVENT_COLUMNS, count); i++) {
        size_t event = events[i];
        struct column *column = &columns->at[columns->count++];
        *column = share_column(event);
        if (count == 1)
            continue;
        const char *name = source->events[event].name,
                   *colon = source->events[event].tracepoint ? strchr(name, ':') : NULL;
        column->title = colon ? colon + 1 : name;
        if (source->events[event].topic) {
            g_autofree char *plain = g_strndup(column->title, strcspn(column->title, "@"));
            column->title = g_intern_string(plain);
        }
        column->width = MAX(column->width, text_width(column->title) + 1);
        column->needs_room = event == request->event ? 0 : 1;
        /* Beside their latency, entries and exits only repeat its count. */
        enum event_role role = source->events[event].role;
        if (event != request->event && source->events[request->event].detail == DETAIL_LATENCY &&
            (role == ROLE_ENTRY || role == ROLE_EXIT))
            columns->count--;
    }
}

void columns_lay_out(struct columns *columns, const struct layout_request *request)
{
    columns->count = 0;
    if (request->medium == IN_DATA)
        add_keys(columns, &request->snapshot->query, request->medium);
    if (request->medium == IN_DATA)
        columns->at[columns->count++] = share_column(request->event);
    else
        add_events(columns, request);
    add_figures(columns, figures_before_keys + 1, request);
    if (request->medium != IN_DATA)
        add_keys(columns, &request->snapshot->query, request->medium);
    add_figures(columns, figures_after_keys, request);
    process_columns_add(columns, request);
    if (request->medium == ON_SCREEN)
        give_keys_units(columns, request->snapshot->source);
}

/* The first column of this figure, or NULL if it has been left out. */
static const struct column *figure_column(const struct columns *columns,
                                          double (*number)(struct figures), size_t event)
{
    for (const struct column *column = columns->at; column < columns->at + columns->count; column++)
        if (column->event == event && column->number == number)
            return column;
    return NULL;
}

/* Every thread leaves the CPU in the same function, so there only totals tell rows apart. */
const struct column *columns_default_sort(const struct columns *columns,
                                          const struct snapshot *snapshot, size_t event)
{
    bool by_total = snapshot->has_totals &&
                    snapshot->source->events[event].detail == DETAIL_STATE &&
                    !snapshot->query.hide_kernel && !snapshot->query.waits_at_callers;
    if (snapshot->query.order)
        by_total = snapshot->has_totals && snapshot->query.order == ORDER_TOTAL;
    by_total &= !snapshot->query.no_totals;
    double (*number)(struct figures) = by_total ? figures_total_percent : figures_percent;
    if (snapshot->query.order == ORDER_SAMPLES)
        number = figures_samples;
    if (query_lists_waits(&snapshot->query))
        number = figures_weight;
    if (query_is_process_tree(&snapshot->query))
        number = figures_subtree_percent;
    if (snapshot->comparison.unit && event == snapshot->query.event)
        number = figures_change;
    const struct column *column = figure_column(columns, number, event);
    if (!column)
        column = figure_column(columns, figures_percent, event);
    g_assert(column);
    return column;
}

const char *column_heading(const struct column *column, const struct snapshot *snapshot)
{
    bool is_of_others = snapshot->query.baseline.is_other_hosts && column->number == figures_before;
    return is_of_others ? "Others" : column->title;
}

double column_number(const struct column *column, const struct snapshot *snapshot, size_t row)
{
    if (column->key)
        return (double)snapshot_values(snapshot, row)[column->key_index].number;
    return column->number(figures_of(snapshot, row, column->event));
}

bool column_has_name(const struct column *column, const struct snapshot *snapshot, size_t row)
{
    const struct key *key = column->key;
    bool may_be_number = key && key->field && key->field->string;
    if (column->look == LOOK_NAME && !may_be_number)
        return true;
    return key && !key->label && snapshot_values(snapshot, row)[column->key_index].text;
}

static bool holds_address(const struct column *column, const struct snapshot *snapshot, size_t row)
{
    const struct field *field = column->key ? column->key->field : NULL;
    if (field && field->is_argument)
        return argument_is_address(snapshot_values(snapshot, row)[column->key_index].number);
    return field && field->is_address;
}

const char *column_name(const struct column *column, const struct snapshot *snapshot, size_t row)
{
    if (column->text)
        return column->text(snapshot, row);
    const struct text *text = snapshot_values(snapshot, row)[column->key_index].text;
    return text ? text->chars : "";
}

struct number_text column_datum(const struct column *column, const struct snapshot *snapshot,
                                size_t row)
{
    struct number_text shown;
    const struct field *field = column->key ? column->key->field : NULL;
    bool is_unsigned = field && (!field->is_signed ||
                                 (field->is_argument && holds_address(column, snapshot, row)));
    if (column->key)
        g_snprintf(shown.chars, sizeof shown.chars, is_unsigned ? "%" PRIu64 : "%" PRId64,
                   snapshot_values(snapshot, row)[column->key_index].number);
    else
        g_snprintf(shown.chars, sizeof shown.chars,
                   column->show == show_integer || g_str_has_suffix(column->field ?: "", "_ns") ||
                           column->show == show_span
                       ? "%.0f"
                       : "%.4f",
                   column_number(column, snapshot, row));
    return shown;
}

const char *column_text(const struct column *column, const struct snapshot *snapshot, size_t row,
                        struct number_text *room)
{
    if (column_has_name(column, snapshot, row))
        return column_name(column, snapshot, row);
    if (column->look == LOOK_LIFE) {
        *room = life_bar(snapshot, row, column->width);
        return room->chars;
    }
    if (holds_address(column, snapshot, row)) {
        g_snprintf(room->chars, sizeof room->chars, "0x%" PRIx64,
                   snapshot_values(snapshot, row)[column->key_index].number);
        return room->chars;
    }
    /* In place of a size, a negative number is an error's. */
    double number = column_number(column, snapshot, row);
    bool is_plain = column->key && (!column->show || number < 0);
    *room = is_plain ? column_datum(column, snapshot, row) : column->show(number);
    return room->chars;
}
