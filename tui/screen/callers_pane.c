#include "tui/screen/callers_pane.h"

#include "engine/query/neighbours.h"
#include "tui/screen/calls.h"
#include "tui/screen/charts.h"
#include "tui/screen/list_position.h"
#include "tui/screen/places.h"

enum relation { CALLER = 1, ITSELF, CALLEE };

enum { TITLES_END = 44 };

/* One line of the pane. */
struct relative {
    struct neighbour neighbour;
    enum relation relation;
};

struct callers_state {
    GArray *lines; /* struct relative; NULL until it is first arranged */
};

static struct callers_state *state_of(const struct screen *screen)
{
    return screen_pane_state(screen, &callers_pane);
}

static void destroy_state(void *memory)
{
    struct callers_state *state = memory;
    g_clear_pointer(&state->lines, g_array_unref);
}

static GArray *lines_of(const struct screen *screen)
{
    return state_of(screen)->lines;
}

static const struct relative *relative_at(const struct screen *screen, size_t line)
{
    return &g_array_index(lines_of(screen), struct relative, line);
}

static uint64_t id_of(const struct screen *screen, size_t line)
{
    return screen->snapshot->rows[relative_at(screen, line)->neighbour.row].id +
           relative_at(screen, line)->relation;
}

static uint64_t total_of(const struct snapshot *snapshot, size_t row)
{
    return snapshot_measure(snapshot, row, snapshot->query.event)->total;
}

static bool is_in_focus(const struct snapshot *snapshot, size_t row, const struct focus *focus)
{
    for (const struct filter *filter = focus->filters; filter < focus->filters + focus->count;
         filter++)
        if ((key_is_symbol(filter->key) || filter->key == &fixed_keys[KEY_DSO]) &&
            snapshot_values(snapshot, row)[key_is_symbol(filter->key)].id != filter->id)
            return false;
    return true;
}

/* The heaviest on either side stands next to the function. */
static void add_relatives(struct screen *screen, size_t row, enum relation relation)
{
    g_autoptr(GArray) neighbours = neighbours_of(screen->snapshot, row, relation == CALLER);
    for (size_t i = 0; i < neighbours->len; i++) {
        size_t index = relation == CALLER ? neighbours->len - 1 - i : i;
        struct relative relative = {.neighbour = g_array_index(neighbours, struct neighbour, index),
                                    .relation = relation};
        if (strcasestr(snapshot_name(screen->snapshot, relative.neighbour.row),
                       screen_place(screen)->search))
            g_array_append_val(lines_of(screen), relative);
    }
}

static void arrange(struct screen *screen)
{
    const struct snapshot *snapshot = screen->snapshot;
    struct place *place = screen_place(screen);
    struct relative itself = {.relation = ITSELF};
    for (uint32_t row = 0; row < snapshot->row_count; row++)
        if (total_of(snapshot, row) > itself.neighbour.weight &&
            is_in_focus(snapshot, row, &place->focus))
            itself.neighbour = (struct neighbour){row, total_of(snapshot, row)};
    struct callers_state *state = state_of(screen);
    g_clear_pointer(&state->lines, g_array_unref);
    state->lines = g_array_new(FALSE, FALSE, sizeof(struct relative));
    if (!itself.neighbour.weight)
        return;
    add_relatives(screen, itself.neighbour.row, CALLER);
    place->cursor = lines_of(screen)->len;
    g_array_append_val(lines_of(screen), itself);
    add_relatives(screen, itself.neighbour.row, CALLEE);
    for (size_t line = 0; line < lines_of(screen)->len; line++)
        if (id_of(screen, line) == place->selected)
            place->cursor = line;
}

static void move(struct screen *screen, long lines)
{
    list_move(screen_place(screen), lines_of(screen)->len, lines);
    if (lines_of(screen)->len)
        screen_place(screen)->selected = id_of(screen, screen_place(screen)->cursor);
}

static bool selected_row(struct screen *screen, size_t *row)
{
    if (!lines_of(screen)->len)
        return false;
    *row = relative_at(screen, screen_place(screen)->cursor)->neighbour.row;
    return true;
}

static bool focus(struct screen *screen, struct focus *focus)
{
    size_t row;
    return selected_row(screen, &row) && focus_on_row(screen->snapshot, row, focus);
}

void callers_open(struct screen *screen, int unused G_GNUC_UNUSED)
{
    struct focus focus;
    if (!place_focus(screen, &focus) || !focus.name) {
        screen_say(screen, "Select a function first.");
        return;
    }
    /* A walk can be longer than the breadcrumb. Then its last step is replaced. */
    if (screen->depth + 2 >= MAX_PLACES && screen_place(screen)->view == &views[VIEW_CALLERS])
        text_unref(screen->places[screen->depth--].crumb);
    struct place *place = place_push(screen, &views[VIEW_CALLERS], text_new(focus.name->chars));
    if (place) {
        place->focus = focus;
        screen_ask(screen);
    }
}

static void enter(struct screen *screen)
{
    if (lines_of(screen)->len &&
        relative_at(screen, screen_place(screen)->cursor)->relation != ITSELF)
        callers_open(screen, 0);
}

static void draw_relative(struct pen *pen, const struct snapshot *snapshot,
                          const struct relative *relative, uint64_t whole)
{
    static const char *const labels[] = {
        [CALLER] = "  caller ┌ ", [ITSELF] = "         ► ", [CALLEE] = "  callee └ "};
    size_t row = relative->neighbour.row;
    double share = percent_of(relative->neighbour.weight, whole),
           self = figures_percent(figures_of(snapshot, row, snapshot->query.event));
    pen_right(pen, heat_style(share), relative->relation == ITSELF ? "" : show_percent(share).chars,
              7);
    pen_right(pen, STYLE_PLAIN,
              show_percent(percent_of(total_of(snapshot, row), snapshot->calls->total)).chars, 8);
    pen_right(pen, STYLE_PLAIN, self > 0 ? show_percent(self).chars : "", 8);
    pen_text(pen, STYLE_DIM, labels[relative->relation]);
    calls_draw_name(pen, snapshot, row, relative->relation == ITSELF ? STYLE_BOLD : STYLE_PLAIN);
}

static void draw(struct screen *screen, struct area area)
{
    struct place *place = screen_place(screen);
    struct pen pen = area_line(area_take(&area, 1), 0);
    pen_left(&pen, STYLE_TITLES, "  Share   Total    Self           Function", pen_room(&pen));
    struct pen titles = {.y = pen.y, .x = area.x + TITLES_END, .end = pen.end};
    calls_draw_hint(screen, &area);
    screen->body = area;
    uint64_t whole = 0;
    for (size_t line = 0; line < lines_of(screen)->len; line++)
        if (relative_at(screen, line)->relation == ITSELF)
            whole = relative_at(screen, line)->neighbour.weight;
    if (!place->selected)
        place->top = place->cursor - MIN(place->cursor, (size_t)area.height / 2);
    list_scroll(place, lines_of(screen)->len, area.height);
    for (size_t line = place->top;
         line < MIN(lines_of(screen)->len, place->top + (size_t)area.height); line++) {
        pen = area_line(area, (int)(line - place->top));
        pen.selected = line == place->cursor;
        draw_relative(&pen, screen->snapshot, relative_at(screen, line), whole);
    }
    list_draw_position(place, lines_of(screen)->len, area, titles);
    pen = area_line(area, 1);
    pen_text(&pen, STYLE_DIM, whole ? "" : "  That function has no samples in this window.");
}

const struct pane callers_pane = {
    .shape = SHAPE_TREE,
    .arrange = arrange,
    .draw = draw,
    .move = move,
    .enter = enter,
    .click = list_click,
    .focus = focus,
    .selected_row = selected_row,
    .state_size = sizeof(struct callers_state),
    .destroy_state = destroy_state,
};
