#include "tui/screen/callers_pane.h"

#include "engine/query/neighbours.h"
#include "tui/screen/calls.h"
#include "tui/screen/charts.h"
#include "tui/screen/places.h"

enum relation { CALLER = 1, ITSELF, CALLEE };

/* The screen's lines are these. */
struct relative {
    struct neighbour neighbour;
    enum relation relation;
};

static const struct relative *relative_at(const struct screen *screen, size_t line)
{
    return &g_array_index(screen->lines, struct relative, line);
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
        struct relative relative = {g_array_index(neighbours, struct neighbour,
                                                  relation == CALLER ? neighbours->len - 1 - i : i),
                                    relation};
        if (strcasestr(snapshot_name(screen->snapshot, relative.neighbour.row),
                       screen_place(screen)->search))
            g_array_append_val(screen->lines, relative);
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
    screen_reset_lines(screen, sizeof itself);
    if (!itself.neighbour.weight)
        return;
    add_relatives(screen, itself.neighbour.row, CALLER);
    place->cursor = screen->lines->len;
    g_array_append_val(screen->lines, itself);
    add_relatives(screen, itself.neighbour.row, CALLEE);
    for (size_t line = 0; line < screen->lines->len; line++)
        if (id_of(screen, line) == place->selected)
            place->cursor = line;
}

static void move(struct screen *screen, long lines)
{
    list_move(screen_place(screen), screen->lines->len, lines);
    if (screen->lines->len)
        screen_place(screen)->selected = id_of(screen, screen_place(screen)->cursor);
}

static bool focus(struct screen *screen, struct focus *focus)
{
    return screen->lines->len &&
           focus_on_row(screen->snapshot,
                        relative_at(screen, screen_place(screen)->cursor)->neighbour.row, focus);
}

void callers_open(struct screen *screen, int unused G_GNUC_UNUSED)
{
    struct focus focus;
    const struct text *name = place_focus(screen, &focus) ? focus.name : NULL;
    /* A walk can be longer than the breadcrumb. Then its last step is replaced. */
    if (name && screen->depth + 2 >= MAX_PLACES &&
        screen_place(screen)->view == &views[VIEW_CALLERS])
        text_unref(screen->places[screen->depth--].crumb);
    struct place *place =
        name ? place_push(screen, &views[VIEW_CALLERS], text_new(name->chars)) : NULL;
    if (place) {
        place->focus = focus;
        screen_ask(screen);
    } else if (!name) {
        screen_say(screen, "Select a function first.");
    }
}

static void enter(struct screen *screen)
{
    if (screen->lines->len && relative_at(screen, screen_place(screen)->cursor)->relation != ITSELF)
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
    calls_draw_hint(screen, &area);
    screen->body = area;
    uint64_t whole = 0;
    for (size_t line = 0; line < screen->lines->len; line++)
        whole += relative_at(screen, line)->relation == ITSELF
                     ? relative_at(screen, line)->neighbour.weight
                     : 0;
    if (!place->selected)
        place->top = place->cursor - MIN(place->cursor, (size_t)area.height / 2);
    list_scroll(place, screen->lines->len, area.height);
    for (size_t line = place->top; line < MIN(screen->lines->len, place->top + (size_t)area.height);
         line++) {
        pen = area_line(area, (int)(line - place->top));
        pen.selected = line == place->cursor;
        draw_relative(&pen, screen->snapshot, relative_at(screen, line), whole);
    }
    pen = area_line(area, 1);
    pen_text(&pen, STYLE_DIM, whole ? "" : "  That function has no samples in this window.");
}

const struct pane callers_pane = {SHAPE_TREE, arrange,    draw,          move,
                                  enter,      list_click, .focus = focus};
