#include "tui/screen/table_pane.h"

#include "tui/screen/asked.h"
#include "tui/screen/callers_pane.h"
#include "tui/screen/calls.h"
#include "tui/screen/canvas.h"
#include "tui/screen/code_pane.h"
#include "tui/screen/hierarchy_pane.h"
#include "tui/screen/io_view.h"
#include "tui/screen/list_position.h"
#include "tui/screen/places.h"
#include "tui/screen/process_tree.h"
#include "tui/screen/side_panel.h"
#include "tui/screen/table_cells.h"
#include "tui/screen/table_widths.h"
#include "tui/screen/tree_pane.h"
#include "tui/screen/wait_columns.h"
#include "tui/screen/waits_pane.h"
#include "tui/table/hierarchy.h"
#include "tui/table/process_columns.h"

struct table_state {
    struct columns columns;
    struct listing listing;
    struct listing_places places; /* of the rows while they slide, */
    uint64_t places_serial;       /* in the answers to this query */
    struct process_tree tree;
    bool wants_process_tree;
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
    process_tree_destroy(&state->tree);
}

struct listing *table_listing(const struct screen *screen)
{
    return &state_of(screen)->listing;
}

const struct columns *table_columns(const struct screen *screen)
{
    return &state_of(screen)->columns;
}

static bool has_columns(const struct pane *pane)
{
    return pane == &table_pane || pane == &hierarchy_pane || pane == &waits_pane;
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

/* An idle CPU has no samples, but it has a load to show. */
static bool lists_cpus(const struct snapshot *snapshot)
{
    return snapshot->query.key_count == 1 && snapshot->query.keys[0] == &fixed_keys[KEY_CPU];
}

struct listing_request table_lay_out(struct screen *screen)
{
    const struct place *place = screen_place(screen);
    const struct options *options = screen->run->options;
    columns_lay_out(&state_of(screen)->columns,
                    &(struct layout_request){.snapshot = screen->snapshot,
                                             .medium = ON_SCREEN,
                                             .event = screen->query.event,
                                             .show_samples = screen->show_samples});
    if (screen->snapshot->query.is_hierarchy)
        hierarchy_lay_out(&state_of(screen)->columns, &screen->snapshot->query);
    if (io_view_lays_out(screen))
        io_view_lay_out(&state_of(screen)->columns, screen, side_panel_room(screen));
    else if (query_lists_waits(&screen->snapshot->query))
        wait_columns_choose(&state_of(screen)->columns, screen->snapshot, side_panel_room(screen));
    else
        table_drop_spare_columns(&state_of(screen)->columns, side_panel_room(screen),
                                 screen->query.event, place->sort);
    return (struct listing_request){.event = screen->query.event,
                                    .sort = sorted_column(screen),
                                    .reversed = place->reversed,
                                    .search = place->search,
                                    .hides_empty = !lists_cpus(screen->snapshot) &&
                                                   !query_lists_hosts(&screen->snapshot->query),
                                    .keeps_ties_steady = !screen->show_samples,
                                    .percent_limit = options->percent_limit,
                                    .row_limit = options->row_limit};
}

/* In a flat profile, bars that end at 100% would all be empty. Few steps keep the scale still. */
static void scale_bars(struct screen *screen)
{
    struct table_state *state = state_of(screen);
    double most =
        percent_of(state->listing.heaviest, screen->snapshot->totals[screen->query.event].weight);
    double end = 100;
    if (most <= 50)
        end = most <= 20 ? 20 : 50;
    for (size_t i = 0; i < state->columns.count; i++)
        state->columns.at[i].bar_end = end;
}

static void keep_places(struct screen *screen)
{
    struct table_state *state = state_of(screen);
    const struct snapshot *snapshot = screen->snapshot;
    bool slides = source_is_running(snapshot->source) && !snapshot->ending && !snapshot->query.end;
    if (!slides || !snapshot->source->events[screen->query.event].tracks_time)
        return;
    if (state->places_serial != snapshot->query.serial)
        state->places.count = 0;
    state->places_serial = snapshot->query.serial;
    listing_keep_places(&state->listing, &state->places);
}

void table_arrange(struct screen *screen)
{
    struct place *place = screen_place(screen);
    struct listing_request request = table_lay_out(screen);
    listing_destroy(table_listing(screen));
    listing_init(table_listing(screen), screen->snapshot, &request);
    scale_bars(screen);
    if (query_is_process_tree(&screen->snapshot->query))
        process_tree_arrange(&state_of(screen)->tree, table_listing(screen), *place->search);
    else
        keep_places(screen);
    if (place->selected)
        listing_find(table_listing(screen), place->selected, &place->cursor);
    list_move(place, table_listing(screen)->count, 0);
}

bool table_selected_row(struct screen *screen, size_t *row)
{
    const struct pane *pane = screen_place(screen)->view->pane;
    return has_columns(pane) && pane->selected_row(screen, row);
}

bool table_row_at_cursor(struct screen *screen, size_t *row)
{
    if (!table_listing(screen)->count)
        return false;
    *row = listing_row(table_listing(screen), screen_place(screen)->cursor);
    return true;
}

void table_move(struct screen *screen, long lines)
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
    screen_place(screen)->view->pane->move(screen, 0);
    const struct query *query = &screen->snapshot->query;
    place_zoom(screen, view, query->keys, snapshot_values(screen->snapshot, row), query->key_count);
}

void table_toggle_process_tree(struct screen *screen, int unused G_GNUC_UNUSED)
{
    state_of(screen)->wants_process_tree = !query_is_process_tree(&screen->query);
    place_show(screen, &views[VIEW_PROCESSES]);
}

bool table_shows_process_tree(struct screen *screen)
{
    return state_of(screen)->wants_process_tree &&
           screen_place(screen)->view == &views[VIEW_PROCESSES];
}

void table_fold(struct screen *screen, int folding)
{
    struct process_tree *tree = &state_of(screen)->tree;
    size_t row;
    if (!query_is_process_tree(&screen->snapshot->query) || !table_selected_row(screen, &row)) {
        tree_fold(screen, folding);
        return;
    }
    table_move(screen, 0);
    if (folding == FOLD_TOGGLE)
        process_tree_toggle(tree, screen->snapshot->processes[row].serial);
    else
        process_tree_fold_all(tree, folding == FOLD_ALL);
    table_arrange(screen);
}

/* Such a process is listed only for its descendants' sake, and has nothing to zoom into. */
static bool is_on_idle_ancestor(struct screen *screen)
{
    size_t row;
    return query_is_process_tree(&screen->snapshot->query) && table_selected_row(screen, &row) &&
           !snapshot_measure(screen->snapshot, row, screen->query.event)->weight;
}

static void enter(struct screen *screen)
{
    if (is_on_idle_ancestor(screen)) {
        table_fold(screen, FOLD_TOGGLE);
        return;
    }
    enum view_id next = screen_place(screen)->view->next;
    if (next == VIEW_CODE)
        code_open(screen, 0);
    else if (next == VIEW_CALLERS && screen->snapshot->tallies[TALLY_STACKS])
        callers_open(screen, 0);
    else
        table_zoom(screen, &views[next == VIEW_CALLERS ? VIEW_THREADS : next]);
}

bool table_focus(struct screen *screen, struct focus *focus)
{
    size_t row;
    if (!table_selected_row(screen, &row))
        return false;
    table_move(screen, 0);
    return focus_on_row(screen->snapshot, row, focus);
}

uint64_t table_matched(struct screen *screen)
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
        screen_arrange(screen);
    }
}

void table_step_sort(struct screen *screen, int steps)
{
    if (!has_columns(screen_place(screen)->view->pane))
        return;
    const struct columns *columns = &state_of(screen)->columns;
    int count = (int)columns->count;
    int at = (int)(sorted_column(screen) - columns->at);
    do
        at = (at + steps + count) % count;
    while (!*columns->at[at].title);
    sort_by(screen, &columns->at[at]);
}

int table_draw_titles(struct screen *screen, struct pen pen, const int widths[], int gap)
{
    int end = pen.x;
    const struct column *sorted = sorted_column(screen);
    pen_text(&pen, STYLE_TITLES, " ");
    for (size_t i = 0; i < state_of(screen)->columns.count; i++) {
        const struct column *column = &state_of(screen)->columns.at[i];
        bool rises = (column->key != NULL) != screen_place(screen)->reversed;
        const char *arrow = rises ? "▲" : "▼";
        g_autofree char *title = g_strconcat(column_heading(column, screen->snapshot),
                                             column == sorted ? arrow : "", NULL);
        enum style style = column == sorted ? STYLE_SORTED : STYLE_TITLES;
        int x = pen.x;
        if (column->look == LOOK_BAR)
            pen_right(&pen, style, show_whole_percent(column->bar_end).chars, widths[i]);
        else if (column->look == LOOK_NUMBER || column->look == LOOK_CHANGE ||
                 column->look == LOOK_HEAT)
            pen_right(&pen, style, title, widths[i]);
        else
            pen_left(&pen, style, title, widths[i]);
        end = column->look == LOOK_NAME ? x + text_width(title) : pen.x;
        if (*column->title)
            screen_add_hotspot(screen, &pen, x, sort_by, column);
        pen_repeat(&pen, STYLE_TITLES, " ", gap);
    }
    pen_repeat(&pen, STYLE_TITLES, " ", pen_room(&pen));
    return end;
}

static const char *why_empty(struct screen *screen)
{
    if (*screen_place(screen)->search && screen->snapshot->row_count)
        return "Nothing matches. Esc clears the search.";
    if (asked_is_starting(screen))
        return "Counting…";
    if (screen->query.filter_count || screen->query.hide_kernel || screen->query.hide_user)
        return "No samples pass the filters in this window.";
    if (!screen->snapshot->source->events[screen->query.event].tracks_time)
        return "Nothing of this kind has happened in this window.";
    return "No samples in this window: the target has not been on a CPU.";
}

/* The next query says which processes are on view, so that /proc is read for those alone. */
static void note_shown_processes(struct screen *screen, size_t from, size_t to)
{
    struct shown_processes *shown = &screen->query.shown;
    shown->count = 0;
    shown->needs_all = *screen_place(screen)->search || column_is_from_proc(sorted_column(screen));
    for (size_t at = from; screen->snapshot->processes && at < MIN(to, from + MAX_SHOWN_PROCESSES);
         at++)
        shown->serials[shown->count++] =
            screen->snapshot->processes[listing_row(table_listing(screen), at)].serial;
}

static void draw_cell(struct screen *screen, struct pen *pen, const struct column *column,
                      size_t row, int width)
{
    int x = pen->x;
    if (column->key && column->look == LOOK_NAME && query_is_process_tree(&screen->snapshot->query))
        process_tree_draw_branch(&state_of(screen)->tree, screen->snapshot, row, pen, width);
    table_draw_cell(pen, column, screen->snapshot, row, width - (pen->x - x));
}

void table_draw_why_empty(struct screen *screen, struct area area)
{
    struct pen pen = area_line(area, 1);
    pen_print(&pen, STYLE_DIM, "  %s", why_empty(screen));
}

static void draw(struct screen *screen, struct area area)
{
    struct place *place = screen_place(screen);
    struct table_state *state = state_of(screen);
    struct listing *listing = &state->listing;
    calls_draw_coverage(screen->snapshot, &area);
    if (place->view == &views[VIEW_DISKS]) {
        struct pen legend = area_line(area_take(&area, 1), 0);
        pen_text(&legend, STYLE_DIM,
                 " rwbs: R read, W write, F flush, D discard; S sync, A read-ahead, M metadata");
    }
    struct pen titles = area_line(area_take(&area, 1), 0);
    screen->body = area;
    list_scroll(place, listing->count, area.height);
    size_t end = MIN(listing->count, place->top + (size_t)area.height);
    listing_sort(listing, place->top, end);
    note_shown_processes(screen, place->top, end);

    if (state->widths_serial != screen->query.serial) {
        memset(state->name_widths, 0, sizeof state->name_widths);
        state->widths_serial = screen->query.serial;
    }
    int widths[MAX_COLUMNS] = {0};
    int room = area.width - (listing->count > (size_t)area.height ? 2 : 1);
    table_fit_columns(&state->columns, listing, place->top, end, room, state->name_widths, widths);
    titles.x = table_draw_titles(screen, titles, widths, COLUMN_GAP);
    for (size_t position = place->top; position < end; position++) {
        struct pen pen = area_line(area, (int)(position - place->top));
        pen.selected = position == place->cursor;
        pen_text(&pen, STYLE_PLAIN, " ");
        for (size_t i = 0; i < state->columns.count; i++) {
            draw_cell(screen, &pen, &state->columns.at[i], listing_row(listing, position),
                      widths[i]);
            pen_space(&pen, COLUMN_GAP);
        }
        pen_repeat(&pen, STYLE_PLAIN, " ", pen_room(&pen));
    }
    list_draw_position(place, listing->count, area, titles);
    if (!listing->count)
        table_draw_why_empty(screen, area);
}

const struct pane table_pane = {
    .shape = SHAPE_ROWS,
    .arrange = table_arrange,
    .draw = draw,
    .move = table_move,
    .enter = enter,
    .folds = is_on_idle_ancestor,
    .click = list_click,
    .focus = table_focus,
    .selected_row = table_row_at_cursor,
    .matched = table_matched,
    .state_size = sizeof(struct table_state),
    .destroy_state = destroy_state,
};
