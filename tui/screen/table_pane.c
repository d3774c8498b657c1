#include "tui/screen/table_pane.h"

#include "tui/screen/callers_pane.h"
#include "tui/screen/calls.h"
#include "tui/screen/canvas.h"
#include "tui/screen/charts.h"
#include "tui/screen/code_pane.h"
#include "tui/screen/places.h"
#include "tui/table/listing.h"
#include "tui/table/shorten.h"

#include <math.h>

enum { COLUMN_GAP = 2 };

/* Name columns grow in steps and do not shrink, so that the table does not shift with every
 * refresh. */
enum { NAME_STEP = 4, USUAL_NAME = 16, LEAST_NAME = 6, USUAL_ID = 5 };

static int wanted_width(const struct column *column, struct listing *listing, size_t from,
                        size_t to)
{
    if (!column->key)
        return column->width ? column->width : USUAL_NAME;
    bool is_name = column->look == LOOK_NAME;
    int width = text_width(column->title) + 1;
    if (is_name)
        width = MAX(width, USUAL_NAME);
    else if (column->key->label)
        width = MAX(width, USUAL_ID);
    struct number_text room;
    for (size_t position = from; position < to; position++)
        width = MAX(width, text_width(column_text(column, listing->snapshot,
                                                  listing_row(listing, position), &room)));
    return is_name ? (width + NAME_STEP - 1) / NAME_STEP * NAME_STEP : width;
}

/* What a column needs before any that can be spared gets room. */
static int needed_width(const struct column *column)
{
    enum { NEEDED_SYMBOL = 24, NEEDED_NAME = 10 };
    if (!column->key)
        return column->width;
    if (key_is_symbol(column->key))
        return NEEDED_SYMBOL;
    return column->look == LOOK_NAME ? NEEDED_NAME : USUAL_ID;
}

static int least_width(const struct columns *columns)
{
    int width = 0;
    for (const struct column *column = columns->at; column < columns->at + columns->count; column++)
        width += COLUMN_GAP + needed_width(column);
    return width;
}

/* Leaves out the columns that can be spared, until the names have enough of `width`. */
static void drop_spare_columns(struct columns *columns, int width)
{
    for (;;) {
        struct column *spare = NULL, *end = columns->at + columns->count;
        for (struct column *column = columns->at; column < end; column++)
            if (column->needs_room && (!spare || column->needs_room >= spare->needs_room))
                spare = column;
        if (!spare || (spare->needs_room <= width && least_width(columns) <= width))
            return;
        memmove(spare, spare + 1, (size_t)(end - spare - 1) * sizeof *spare);
        columns->count--;
    }
}

static bool is_elastic(const struct column *column)
{
    return column->look == LOOK_NAME || column->look == LOOK_LOAD;
}

/* The symbol is what people read, so it gives way last. */
static int *widest_elastic(const struct columns *columns, int widths[])
{
    int *widest = NULL, most = 0;
    for (size_t i = 0; i < columns->count; i++) {
        int claim = key_is_symbol(columns->at[i].key) ? widths[i] : widths[i] * 2;
        if (is_elastic(&columns->at[i]) && widths[i] > LEAST_NAME && claim > most) {
            widest = &widths[i];
            most = claim;
        }
    }
    return widest;
}

/*
 * Shares `room` among the columns, to suit the rows from position `from` up to `to`. `names` keeps
 * the widest that each key's name has been.
 */
static void fit_columns(const struct columns *columns, struct listing *listing, size_t from,
                        size_t to, int room, int names[MAX_KEYS], int widths[])
{
    for (size_t i = 0; i < columns->count; i++) {
        widths[i] = MIN(wanted_width(&columns->at[i], listing, from, to), canvas_area().width);
        int *widest = &names[columns->at[i].key_index];
        if (columns->at[i].look == LOOK_NAME) {
            *widest = MAX(*widest, widths[i]);
            widths[i] = *widest;
        }
        room -= widths[i] + (i ? COLUMN_GAP : 0);
    }
    for (; room < 0; room++) {
        int *widest = widest_elastic(columns, widths);
        if (!widest)
            break;
        --*widest;
    }
    g_assert(columns->count > 0);
    if (is_elastic(&columns->at[columns->count - 1]) && room > 0)
        widths[columns->count - 1] += room - 1;
}

/* Whether a row's points differ by more than sampling alone would make them: Pearson's test, at
 * four standard deviations. Only samples of time are known to fall at random. */
static bool trend_is_clear(const struct snapshot *snapshot, size_t row)
{
    const struct measure *measure = snapshot_measure(snapshot, row, snapshot->query.event);
    if (!snapshot->source->events[snapshot->query.event].tracks_time || !measure->weight)
        return true;
    double chi_square = 0, freedom = -1;
    for (size_t point = 0; point < TREND_POINTS; point++) {
        double expected = (double)snapshot->trend_seconds[point] / snapshot_seconds(snapshot);
        double excess =
            (double)snapshot->rows[row].trend[point] / (double)measure->weight - expected;
        if (expected > 0) {
            chi_square += (double)measure->samples * excess * excess / expected;
            freedom++;
        }
    }
    return freedom > 0 && chi_square > freedom + 4 * sqrt(2 * freedom);
}

/*
 * A steady row stands at half height, so that both a burst and a lull show, and only a point
 * without samples is at the bottom. Noise is not drawn, since its flicker would say nothing and
 * fill a slow link: such a row is level if every point has samples, and otherwise blank.
 */
static void draw_trend(struct pen *pen, const struct snapshot *snapshot, size_t row)
{
    const double steady = 3.0 / 7, lowest = 1.0 / 7;
    double mean = (double)snapshot_measure(snapshot, row, snapshot->query.event)->weight /
                  snapshot_seconds(snapshot);
    double rates[TREND_POINTS], top = mean / steady;
    bool is_clear = trend_is_clear(snapshot, row), has_gap = false;
    for (size_t point = 0; point < TREND_POINTS; point++) {
        rates[point] = snapshot_trend(snapshot, row, point);
        top = MAX(top, rates[point]);
        has_gap |= snapshot->trend_seconds[point] > 0 && rates[point] == 0;
    }
    for (size_t point = 0; point < TREND_POINTS; point++) {
        if (snapshot->trend_seconds[point] == 0 || (!is_clear && has_gap))
            pen_text(pen, STYLE_PLAIN, " ");
        else if (!is_clear)
            chart_spark(pen, STYLE_TREND, steady);
        else
            chart_spark(pen, STYLE_TREND, rates[point] > 0 ? MAX(rates[point] / top, lowest) : 0);
    }
}

/* By logarithm, or the slow calls that matter would never show. */
static void draw_histogram(struct pen *pen, const struct latency *latency)
{
    uint64_t most = 1;
    for (size_t bin = 0; bin < LATENCY_BINS; bin++)
        most = MAX(most, latency->bins[bin]);
    for (size_t bin = 0; bin < LATENCY_BINS; bin++)
        if (latency->bins[bin])
            chart_spark(pen, STYLE_TREND, log1p((double)latency->bins[bin]) / log1p((double)most));
        else
            pen_text(pen, STYLE_DIM, "·");
}

static enum style text_style(const struct column *column, const struct snapshot *snapshot,
                             size_t row)
{
    if (snapshot->comparison.unit &&
        figures_change_is_clear(figures_of(snapshot, row, snapshot->query.event)) == 0)
        return STYLE_DIM;
    if (column->look == LOOK_CHANGE)
        return column_number(column, snapshot, row) > 0 ? STYLE_HOT : STYLE_ACCENT;
    if (column->look == LOOK_HEAT)
        return heat_style(column_number(column, snapshot, row));
    if (column->show == show_hundredths && column_number(column, snapshot, row) < 0.015)
        return STYLE_DIM;
    if (column->key == &fixed_keys[KEY_DSO])
        return code_style(snapshot->rows[row].kind);
    return column->key && column->key->label && column->look != LOOK_NAME ? STYLE_DIM : STYLE_PLAIN;
}

static void draw_value(struct pen *pen, const struct column *column,
                       const struct snapshot *snapshot, size_t row, int width)
{
    struct number_text room;
    switch (column->look) {
    case LOOK_BAR: {
        double percent = column_number(column, snapshot, row);
        chart_bar(pen, percent >= 5 ? heat_style(percent) : STYLE_USER, percent / 100, width);
        break;
    }
    case LOOK_TREND:
        draw_trend(pen, snapshot, row);
        break;
    case LOOK_HISTOGRAM:
        draw_histogram(pen, figures_latency(figures_of(snapshot, row, column->event)));
        break;
    case LOOK_LOAD:
        chart_load(pen, figures_load(figures_of(snapshot, row, column->event)), width);
        break;
    case LOOK_NAME: {
        const char *name = column_name(column, snapshot, row);
        enum code_kind kind = snapshot->rows[row].kind;
        g_autofree char *shorter = NULL;
        /* The dots in a file's name are no scopes, and <frozen os> has no template arguments. */
        if (column->key->of_code && kind == CODE_RUNTIME && !key_is_symbol(column->key))
            shorter = shorten_file(name, width);
        else if (column->key->of_code)
            shorter = shorten_function(name, kind, width);
        pen_left(pen, text_style(column, snapshot, row), shorter ?: name, width);
        break;
    }
    default:
        pen_right(pen, text_style(column, snapshot, row), column_text(column, snapshot, row, &room),
                  width);
    }
}

struct table_state {
    struct columns columns;
    struct listing listing;
    int name_widths[MAX_KEYS]; /* the widest that each key's name has been, */
    uint64_t widths_serial;    /* in the answers to this query */
};

static struct table_state *state_of(const struct screen *screen)
{
    return screen_pane_state(screen, &table_pane);
}

static void destroy_state(void *memory)
{
    struct table_state *state = memory;
    listing_destroy(&state->listing);
}

struct listing *table_listing(const struct screen *screen)
{
    return &state_of(screen)->listing;
}

static const struct column *sorted_column(struct screen *screen)
{
    const struct columns *columns = &state_of(screen)->columns;
    const char *title = screen_place(screen)->sort;
    for (size_t i = 0; title && i < columns->count; i++) {
        const struct column *column = &columns->at[i];
        if (g_str_equal(column->title, title) &&
            (column->key || column->event == screen->query.event))
            return column;
    }
    return columns_default_sort(columns, screen->snapshot, screen->query.event);
}

static void lay_out(struct screen *screen)
{
    columns_lay_out(&state_of(screen)->columns,
                    &(struct layout_request){.snapshot = screen->snapshot,
                                             .medium = ON_SCREEN,
                                             .event = screen->query.event,
                                             .show_samples = screen->show_samples});
    drop_spare_columns(&state_of(screen)->columns, canvas_area().width);
}

static void arrange(struct screen *screen)
{
    struct place *place = screen_place(screen);
    const struct options *options = screen->run->options;
    lay_out(screen);
    listing_destroy(table_listing(screen));
    listing_init(table_listing(screen), screen->snapshot,
                 &(struct listing_request){.event = screen->query.event,
                                           .sort = sorted_column(screen),
                                           .reversed = place->reversed,
                                           .search = place->search,
                                           .keeps_ties_steady = !screen->show_samples,
                                           .percent_limit = options->percent_limit,
                                           .row_limit = options->row_limit});
    if (place->selected)
        listing_find(table_listing(screen), place->selected, &place->cursor);
    list_move(place, table_listing(screen)->count, 0);
}

bool table_selected_row(struct screen *screen, size_t *row)
{
    if (screen_place(screen)->view->pane != &table_pane || !table_listing(screen)->count)
        return false;
    *row = listing_row(table_listing(screen), screen_place(screen)->cursor);
    return true;
}

static void move(struct screen *screen, long lines)
{
    size_t row;
    list_move(screen_place(screen), table_listing(screen)->count, lines);
    if (table_selected_row(screen, &row))
        screen_place(screen)->selected = screen->snapshot->rows[row].id;
}

void table_zoom(struct screen *screen, const struct view *view)
{
    size_t row;
    if (!table_selected_row(screen, &row))
        return;
    move(screen, 0);
    const struct query *query = &screen->snapshot->query;
    place_zoom(screen, view, query->keys, snapshot_values(screen->snapshot, row), query->key_count);
}

static void enter(struct screen *screen)
{
    enum view_id next = screen_place(screen)->view->next;
    if (next == VIEW_CODE)
        code_open(screen, 0);
    else if (next == VIEW_CALLERS && screen->snapshot->tallies[TALLY_STACKS])
        callers_open(screen, 0);
    else
        table_zoom(screen, &views[next == VIEW_CALLERS ? VIEW_THREADS : next]);
}

static bool focus(struct screen *screen, struct focus *focus)
{
    size_t row;
    if (!table_selected_row(screen, &row))
        return false;
    move(screen, 0);
    return focus_on_row(screen->snapshot, row, focus);
}

static uint64_t matched(struct screen *screen)
{
    return table_listing(screen)->weight;
}

static void sort_by(struct screen *screen, const void *target)
{
    const struct column *column = target;
    struct place *place = screen_place(screen);
    place->reversed = column == sorted_column(screen) && !place->reversed;
    place->sort = column->title;
    if (!column->key && column->event != screen->query.event) {
        screen->query.event = column->event;
        screen->query.lets_event_change = false;
        screen_ask(screen);
    } else {
        arrange(screen);
    }
}

void table_step_sort(struct screen *screen, int steps)
{
    if (screen_place(screen)->view->pane != &table_pane)
        return;
    const struct columns *columns = &state_of(screen)->columns;
    int count = (int)columns->count;
    int at = (int)(sorted_column(screen) - columns->at);
    do
        at = (at + steps + count) % count;
    while (!*columns->at[at].title);
    sort_by(screen, &columns->at[at]);
}

static void draw_titles(struct screen *screen, struct pen pen, const int widths[])
{
    const struct column *sorted = sorted_column(screen);
    pen_text(&pen, STYLE_TITLES, " ");
    for (size_t i = 0; i < state_of(screen)->columns.count; i++) {
        const struct column *column = &state_of(screen)->columns.at[i];
        bool rises = (column->key != NULL) != screen_place(screen)->reversed;
        const char *arrow = rises ? "▲" : "▼";
        g_autofree char *title = g_strconcat(column->title, column == sorted ? arrow : "", NULL);
        enum style style = column == sorted ? STYLE_SORTED : STYLE_TITLES;
        int x = pen.x;
        if (column->look == LOOK_NUMBER || column->look == LOOK_CHANGE || column->look == LOOK_HEAT)
            pen_right(&pen, style, title, widths[i]);
        else
            pen_left(&pen, style, title, widths[i]);
        if (*column->title)
            screen_add_hotspot(screen, &pen, x, sort_by, column);
        pen_repeat(&pen, STYLE_TITLES, " ", COLUMN_GAP);
    }
    pen_repeat(&pen, STYLE_TITLES, " ", pen_room(&pen));
}

static const char *why_empty(struct screen *screen)
{
    if (*screen_place(screen)->search && screen->snapshot->row_count)
        return "Nothing matches. Esc clears the search.";
    if (screen->query.filter_count || screen->query.hide_kernel || screen->query.hide_user)
        return "No samples pass the filters in this window.";
    return "No samples in this window: the target has not been on a CPU.";
}

static void draw(struct screen *screen, struct area area)
{
    struct place *place = screen_place(screen);
    struct table_state *state = state_of(screen);
    struct listing *listing = &state->listing;
    calls_draw_coverage(screen->snapshot, &area);
    struct pen titles = area_line(area_take(&area, 1), 0);
    screen->body = area;
    list_scroll(place, listing->count, area.height);
    size_t end = MIN(listing->count, place->top + (size_t)area.height);
    listing_sort(listing, place->top, end);

    if (state->widths_serial != screen->query.serial) {
        memset(state->name_widths, 0, sizeof state->name_widths);
        state->widths_serial = screen->query.serial;
    }
    int widths[MAX_COLUMNS] = {0};
    fit_columns(&state->columns, listing, place->top, end, area.width - 1, state->name_widths,
                widths);
    draw_titles(screen, titles, widths);
    for (size_t position = place->top; position < end; position++) {
        struct pen pen = area_line(area, (int)(position - place->top));
        pen.selected = position == place->cursor;
        pen_text(&pen, STYLE_PLAIN, " ");
        for (size_t i = 0; i < state->columns.count; i++) {
            draw_value(&pen, &state->columns.at[i], screen->snapshot,
                       listing_row(listing, position), widths[i]);
            pen_space(&pen, COLUMN_GAP);
        }
        pen_repeat(&pen, STYLE_PLAIN, " ", pen_room(&pen));
    }
    if (!listing->count) {
        struct pen pen = area_line(area, 1);
        pen_print(&pen, STYLE_DIM, "  %s", why_empty(screen));
    }
}

const struct pane table_pane = {
    .shape = SHAPE_ROWS,
    .arrange = arrange,
    .draw = draw,
    .move = move,
    .enter = enter,
    .click = list_click,
    .focus = focus,
    .matched = matched,
    .state_size = sizeof(struct table_state),
    .destroy_state = destroy_state,
};
