#include "tui/screen/flame_pane.h"

#include <math.h>

#include "tui/screen/calls.h"
#include "tui/screen/places.h"
#include "tui/table/shorten.h"

/* The place's cursor is a call, and its top is the first level shown. */

enum { LEAST_NAME = 3 };

struct span {
    int from, to;
};

struct flame {
    const struct snapshot *snapshot;
    const struct call *calls, *root;
    int width;
};

static struct flame flame_of(struct screen *screen)
{
    const struct snapshot *snapshot = screen->snapshot;
    size_t root = call_with_id(snapshot, screen_place(screen)->root);
    return (struct flame){.snapshot = snapshot,
                          .calls = snapshot->calls,
                          .root = &snapshot->calls[root],
                          .width = canvas_area().width};
}

static struct span span_of(const struct flame *flame, const struct call *call)
{
    double scale = flame->width / (double)MAX(flame->root->total, 1),
           left = (double)(call->left - flame->root->left);
    return (struct span){(int)lround(left * scale),
                         (int)lround((left + (double)call->total) * scale)};
}

/* Steps through the calls that are at least a column wide, starting from the root. */
static const struct call *next_visible(const struct flame *flame, const struct call *call)
{
    for (call++; call < flame->calls + flame->root->end; call = flame->calls + call->end)
        if (span_of(flame, call).to > span_of(flame, call).from)
            return call;
    return NULL;
}

static void select_call(struct screen *screen, const struct call *call)
{
    if (!call)
        return;
    screen_place(screen)->cursor = (size_t)(call - screen->snapshot->calls);
    screen_place(screen)->selected = call->id;
}

static const struct call *widest_child(const struct flame *flame, const struct call *parent)
{
    const struct call *widest = NULL;
    for (const struct call *child = parent + 1; child < flame->calls + parent->end;
         child = flame->calls + child->end)
        if (!widest || child->total > widest->total)
            widest = child;
    return widest;
}

static enum code_kind kind_of(const struct snapshot *snapshot, const struct call *call)
{
    return call->depth ? snapshot->rows[call->row].kind : CODE_UNKNOWN;
}

/*
 * The calls that start an interpreter can fill the screen. If they would take much of it, and three
 * quarters of the weight go through them, the graph starts at the last of them. With less, that
 * would hide too much of what is beside them.
 */
static const struct call *first_foot(const struct flame *flame)
{
    const struct call *call = flame->root;
    while (call && call->total > flame->root->total - flame->root->total / 4) {
        if (kind_of(flame->snapshot, call) == CODE_RUNTIME)
            return (int)call->depth > canvas_area().height / 4 && !flame->snapshot->query.inverted
                       ? &flame->calls[call->parent]
                       : flame->root;
        call = widest_child(flame, call);
    }
    return flame->root;
}

bool flame_can_omit_narrow_calls(const struct place *place)
{
    return place->view->pane == &flame_pane && place->reversed && !place->root && !*place->search;
}

/* The widest box that the search matches, or NULL. Of equal ones it is the outermost. */
static const struct call *widest_match(const struct flame *flame, const char *search)
{
    const struct call *widest = NULL;
    for (const struct call *call = flame->root; call; call = next_visible(flame, call))
        if (call_matches(flame->snapshot, call, search) && (!widest || call->total > widest->total))
            widest = call;
    return widest;
}

/* Until the user moves, the selection is at the best match, or at the foot of what is shown. */
static void arrange(struct screen *screen)
{
    struct place *place = screen_place(screen);
    if (screen->query.ends_at_narrow_calls && !flame_can_omit_narrow_calls(place))
        screen_ask(screen);
    struct flame flame = flame_of(screen);
    size_t root = (size_t)(flame.root - flame.calls),
           selected = call_with_id(flame.snapshot, place->selected);
    place->cursor = selected >= root && selected < flame.root->end ? selected : root;
    const struct call *match =
        !place->selected && *place->search ? widest_match(&flame, place->search) : NULL;
    if (match) {
        select_call(screen, match);
    } else if (!place->selected && !root) {
        place->cursor = (size_t)(first_foot(&flame) - flame.calls);
        place->top = flame.calls[place->cursor].depth;
    }
}

static void move(struct screen *screen, long lines)
{
    struct flame flame = flame_of(screen);
    const struct call *call = &flame.calls[screen_place(screen)->cursor];
    long deeper = screen->snapshot->query.inverted ? lines : -lines;
    for (; deeper > 0 && widest_child(&flame, call); deeper--)
        call = widest_child(&flame, call);
    for (; deeper < 0 && call != flame.root; deeper++)
        call = &flame.calls[call->parent];
    select_call(screen, call);
}

static void move_sideways(struct screen *screen, int step)
{
    struct flame flame = flame_of(screen);
    const struct call *from = &flame.calls[screen_place(screen)->cursor], *to = from;
    for (const struct call *call = flame.root; call; call = next_visible(&flame, call)) {
        /* To the left the last such call is the nearest, and to the right the first. */
        bool is_nearer = step < 0 ? call < from : call > from && to == from;
        if (call->depth == from->depth && is_nearer)
            to = call;
    }
    select_call(screen, to);
}

static void enter(struct screen *screen)
{
    struct flame flame = flame_of(screen);
    const struct call *call = &flame.calls[screen_place(screen)->cursor];
    const struct place *from = screen_place(screen);
    struct place *place =
        call == flame.root
            ? NULL
            : place_push(screen, from->view, text_new(call_name(flame.snapshot, call)));
    if (!place)
        return;
    place->root = call->id;
    place->reversed = from->reversed;
    memcpy(place->search, from->search, sizeof place->search);
    arrange(screen);
}

static int line_of(struct screen *screen, const struct flame *flame, const struct call *call)
{
    int level = (int)(call->depth - flame->root->depth) - (int)screen_place(screen)->top;
    return flame->snapshot->query.inverted ? level : screen->body.height - 1 - level;
}

static void click(struct screen *screen, int y, int x)
{
    struct flame flame = flame_of(screen);
    for (const struct call *call = flame.root; call; call = next_visible(&flame, call)) {
        if (line_of(screen, &flame, call) != y - screen->body.y || x < span_of(&flame, call).from ||
            x >= span_of(&flame, call).to)
            continue;
        if (call == &flame.calls[screen_place(screen)->cursor])
            enter(screen);
        else
            select_call(screen, call);
        return;
    }
}

static bool focus(struct screen *screen, struct focus *focus)
{
    const struct call *call = &screen->snapshot->calls[screen_place(screen)->cursor];
    return call->depth && focus_on_row(screen->snapshot, call->row, focus);
}

/* The shade goes by the name, so a function keeps its colour. */
static enum style style_of(const struct snapshot *snapshot, const struct call *call)
{
    unsigned shade = g_str_hash(call_name(snapshot, call));
    const struct comparison *comparison = &snapshot->comparison;
    if (comparison->unit) {
        if (!comparison_is_clear(comparison, call->total, call->before))
            return STYLE_TITLES;
        bool has_grown = comparison_change(comparison, call->total, call->before) > 0;
        return has_grown ? STYLE_FLAME_MORE : STYLE_FLAME_LESS;
    }
    switch (kind_of(snapshot, call)) {
    case CODE_USER:
        return STYLE_FLAME_USER + shade % FLAME_USER_SHADES;
    case CODE_KERNEL:
        return STYLE_FLAME_KERNEL + shade % 2;
    case CODE_JIT:
        return STYLE_FLAME_JIT + shade % 2;
    case CODE_RUNTIME:
        return STYLE_FLAME_RUNTIME + shade % 2;
    default:
        return STYLE_TITLES;
    }
}

/* The first column of a box, which tells its style where there are no colours. */
static const char *edge_of(enum style style)
{
    if (style >= STYLE_FLAME_RUNTIME && style < STYLE_FLAME_USER)
        return ":";
    switch (style) {
    case STYLE_FLAME_MATCH:
        return "*";
    case STYLE_FLAME_MORE:
        return "+";
    case STYLE_FLAME_LESS:
        return "-";
    default:
        return "▏";
    }
}

static void draw_call(struct screen *screen, const struct flame *flame, const struct call *call)
{
    struct span span = span_of(flame, call);
    struct pen pen = area_line(screen->body, line_of(screen, flame, call));
    bool found = call_matches(flame->snapshot, call, screen_place(screen)->search);
    enum style style = found ? STYLE_FLAME_MATCH : style_of(flame->snapshot, call);
    pen.x = span.from;
    pen.end = MIN(pen.end, span.to);
    pen.selected = call == &flame->calls[screen_place(screen)->cursor];
    pen_text(&pen, style, edge_of(style));
    g_autofree char *name = shorten_function(call_name(flame->snapshot, call),
                                             kind_of(flame->snapshot, call), pen_room(&pen));
    /* A narrow box has no room to say that scopes are missing, and a tiny one none for a name. */
    const char *shown = g_str_has_prefix(name, "…") && text_width(name) > pen_room(&pen)
                            ? name + strlen("…")
                            : name;
    pen_left(&pen, style, pen_room(&pen) >= MIN(text_width(shown), LEAST_NAME) ? shown : "",
             pen_room(&pen));
}

static void draw_selected(struct screen *screen, struct pen pen, const struct call *call)
{
    const struct snapshot *snapshot = screen->snapshot;
    struct number_text total = show_percent(percent_of(call->total, snapshot->calls->total));
    /* There a box is neither the function's Total nor its Self, but one path to the first row. */
    if (snapshot->query.inverted && call->depth)
        pen_print(&pen, STYLE_TITLES, " %6s %s  ", total.chars,
                  call->depth > 1 ? "by this path" : "self");
    else
        pen_print(&pen, STYLE_TITLES, " %6s total %6s self  ", total.chars,
                  show_percent(percent_of(call->self, snapshot->calls->total)).chars);
    if (snapshot->comparison.unit)
        pen_print(
            &pen, STYLE_TITLES, "%s change  ",
            show_change(comparison_change(&snapshot->comparison, call->total, call->before)).chars);
    g_autofree char *name =
        shorten_function(call_name(snapshot, call), kind_of(snapshot, call), pen_room(&pen));
    pen_text(&pen, STYLE_TITLES, name);
    if (kind_of(snapshot, call) != CODE_UNKNOWN)
        pen_print(&pen, STYLE_TITLES, "  %s", snapshot_values(snapshot, call->row)->text->chars);
    pen_repeat(&pen, STYLE_TITLES, " ", pen_room(&pen));
}

static void draw(struct screen *screen, struct area area)
{
    struct place *place = screen_place(screen);
    struct flame flame = flame_of(screen);
    const struct call *selected = &flame.calls[place->cursor];
    draw_selected(screen, area_line(area_take(&area, 1), 0), selected);
    calls_draw_hint(screen, &area);
    screen->body = area;
    size_t level = selected->depth - flame.root->depth, reach = (size_t)MAX(area.height * 2 / 3, 1);
    place->top = CLAMP(place->top, level - MIN(level, reach), level);
    for (const struct call *call = flame.root; call; call = next_visible(&flame, call))
        draw_call(screen, &flame, call);
}

const struct pane flame_pane = {
    .shape = SHAPE_TREE,
    .arrange = arrange,
    .draw = draw,
    .move = move,
    .enter = enter,
    .click = click,
    .focus = focus,
    .move_sideways = move_sideways,
    .matched = calls_matched,
    .inverts = true,
};
