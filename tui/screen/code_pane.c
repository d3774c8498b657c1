#include "tui/screen/code_pane.h"

#include "tui/screen/charts.h"
#include "tui/screen/places.h"
#include "tui/table/code_lines.h"

/* The place's cursor and top count instructions. Source lines are drawn above theirs. */

static uint64_t weight_at(const struct screen *screen, size_t row)
{
    return snapshot_measure(screen->snapshot, row, screen->query.event)->weight;
}

static void select_row(struct screen *screen, size_t row, bool centred)
{
    struct place *place = screen_place(screen);
    place->cursor = row;
    place->selected = screen->snapshot->rows[row].id;
    if (centred)
        place->top = row - MIN(row, (size_t)screen->body.height / 4);
}

/* The heaviest row that is lighter than `after`, or as heavy and further down. */
static size_t next_hottest(const struct screen *screen, size_t after)
{
    size_t best = SIZE_MAX;
    for (size_t row = 0; row < screen->snapshot->row_count; row++) {
        uint64_t weight = weight_at(screen, row);
        bool follows = after == SIZE_MAX || weight < weight_at(screen, after) ||
                       (weight == weight_at(screen, after) && row > after);
        if (weight && follows && (best == SIZE_MAX || weight > weight_at(screen, best)))
            best = row;
    }
    return best;
}

void code_go_to_hottest(struct screen *screen, int unused G_GNUC_UNUSED)
{
    struct place *place = screen_place(screen);
    if (place->view->pane != &code_pane || !screen->snapshot->row_count)
        return;
    size_t row = screen->previous_key == 'H' ? next_hottest(screen, place->cursor) : SIZE_MAX;
    if (row == SIZE_MAX)
        row = next_hottest(screen, SIZE_MAX);
    if (row != SIZE_MAX)
        select_row(screen, row, true);
}

static char *row_text(const struct snapshot *snapshot, size_t row)
{
    g_autofree char *instruction = code_row_instruction(snapshot, row);
    g_autofree char *source =
        code_row_starts_line(snapshot, row) ? code_row_source(snapshot, row) : NULL;
    return g_strjoin(" ", code_row_address(snapshot, row), instruction, source, NULL);
}

static bool matches(struct screen *screen, size_t row)
{
    const char *search = screen_place(screen)->search;
    g_autofree char *text = *search ? row_text(screen->snapshot, row) : NULL;
    return text && strcasestr(text, search);
}

static void arrange(struct screen *screen)
{
    struct place *place = screen_place(screen);
    const struct snapshot *snapshot = screen->snapshot;
    /* From here on the place is about this function, even if another becomes heavier. */
    screen->query.function = place->function = snapshot->query.function;
    if (snapshot->code && screen->depth)
        text_replace(&place->crumb, text_ref(snapshot->code->symbol));
    for (size_t row = 0; row < snapshot->row_count; row++) {
        if (place->selected ? snapshot->rows[row].id == place->selected : matches(screen, row)) {
            select_row(screen, row, !place->selected);
            return;
        }
    }
    size_t hottest = place->selected ? SIZE_MAX : next_hottest(screen, SIZE_MAX);
    if (hottest != SIZE_MAX)
        select_row(screen, hottest, true);
    list_move(place, snapshot->row_count, 0);
}

static void move(struct screen *screen, long lines)
{
    list_move(screen_place(screen), screen->snapshot->row_count, lines);
    if (screen->snapshot->row_count)
        select_row(screen, screen_place(screen)->cursor, false);
}

static const struct instruction *instruction_at(const struct screen *screen, size_t row)
{
    static const struct instruction none = {.jumps_to = -1};
    const struct code *code = screen->snapshot->code;
    return code && row < code->count ? &code->instructions[row] : &none;
}

/* A stub leads to another file, so the function behind it is looked for by name. */
static void follow_call(struct screen *screen, const struct instruction *call)
{
    const char *name = call->callee->chars;
    bool is_stub = g_str_has_suffix(name, "@plt");
    struct text *callee = is_stub ? text_format("%.*s", (int)(strlen(name) - strlen("@plt")), name)
                                  : text_ref(call->callee);
    struct place *place = place_push(screen, &views[VIEW_CODE], callee);
    if (!place)
        return;
    if (is_stub)
        place->focus = (struct focus){{{&fixed_keys[KEY_SYMBOL], .id = callee->id}}, .count = 1};
    else
        place->function = call->callee_at;
    screen_ask(screen);
}

static void enter(struct screen *screen)
{
    const struct instruction *at = instruction_at(screen, screen_place(screen)->cursor);
    if (at->jumps_to >= 0)
        select_row(screen, (size_t)at->jumps_to, false);
    else if (at->callee)
        follow_call(screen, at);
}

static int lines_of(const struct screen *screen, size_t row)
{
    return 1 + code_row_starts_line(screen->snapshot, row);
}

static void click(struct screen *screen, int y, int x G_GNUC_UNUSED)
{
    struct place *place = screen_place(screen);
    size_t row = place->top;
    for (int line = screen->body.y; row < screen->snapshot->row_count; row++) {
        line += lines_of(screen, row);
        if (line > y)
            break;
    }
    if (row == place->cursor)
        enter(screen);
    else if (row < screen->snapshot->row_count)
        select_row(screen, row, false);
}

void code_open(struct screen *screen, int unused G_GNUC_UNUSED)
{
    struct focus focus;

    struct place *place = place_focus(screen, &focus)
                              ? place_push(screen, &views[VIEW_CODE], text_new("code"))
                              : NULL;
    if (place) {
        place->focus = focus;
        screen_ask(screen);
    }
}

static void scroll_to_cursor(struct screen *screen, int height)
{
    struct place *place = screen_place(screen);
    size_t top = place->cursor;
    int room = height - lines_of(screen, top);
    while (top > place->top && lines_of(screen, top - 1) <= room) {
        top--;
        room -= lines_of(screen, top);
    }
    place->top = top;
}

static const char *direction_of(const struct instruction *instruction, size_t row)
{
    if (instruction->callee)
        return "→";
    if (instruction->jumps_to < 0)
        return " ";
    return (size_t)instruction->jumps_to > row ? "↓" : "↑";
}

/* An arrow runs from the selected jump to its target. Other jumps show their direction. */
static void draw_gutter(struct screen *screen, struct pen *pen, size_t row, bool is_source)
{
    size_t from = screen_place(screen)->cursor;
    int32_t to = instruction_at(screen, from)->jumps_to;
    size_t first = to < 0 ? SIZE_MAX : MIN(from, (size_t)to),
           last = to < 0 ? 0 : MAX(from, (size_t)to);
    const struct instruction *at = instruction_at(screen, row);
    if (!is_source && first < last && (row == first || row == last)) {
        pen_print(pen, STYLE_ACCENT, "%s%s", row == first ? "┌" : "└", row == from ? "─" : "►");
        return;
    }
    pen_text(pen, STYLE_ACCENT, row > first && row <= last ? "│" : " ");
    pen_text(pen, STYLE_DIM, is_source ? " " : direction_of(at, row));
}

static void draw_row(struct screen *screen, struct area *area, size_t row)
{
    const struct snapshot *snapshot = screen->snapshot;
    int address_width = text_width(code_row_address(snapshot, snapshot->row_count - 1));
    double percent = figures_percent(figures_of(snapshot, row, screen->query.event));
    bool found = matches(screen, row);
    if (code_row_starts_line(snapshot, row)) {
        struct pen pen = area_line(area_take(area, 1), 0);
        g_autofree char *source = code_row_source(snapshot, row);
        pen_repeat(&pen, STYLE_PLAIN, " ", address_width + 10);
        draw_gutter(screen, &pen, row, true);
        pen_print(&pen, STYLE_TREND, " %s", source);
    }
    struct pen pen = area_line(area_take(area, 1), 0);
    g_autofree char *instruction = code_row_instruction(snapshot, row);
    pen.selected = row == screen_place(screen)->cursor;
    pen_right(&pen, heat_style(percent), percent > 0 ? show_percent(percent).chars : "", 7);
    enum style address_style = instruction_at(screen, row)->is_target ? STYLE_BOLD : STYLE_DIM;
    pen_right(&pen, found ? STYLE_ALERT : address_style, code_row_address(snapshot, row),
              address_width + 2);
    pen_text(&pen, STYLE_PLAIN, " ");
    draw_gutter(screen, &pen, row, false);
    pen_text(&pen, STYLE_PLAIN, "   ");
    pen_left(&pen, percent >= 5 ? heat_style(percent) : STYLE_PLAIN, instruction, pen_room(&pen));
}

/* Why there is no code, or what is amiss with it; or NULL. */
static const char *caveat_of(const struct snapshot *snapshot)
{
    if (snapshot->code)
        return snapshot->code->caveat ? snapshot->code->caveat->chars : NULL;
    if (snapshot->hosts)
        return "Hosts send no instructions. Esc and then 8 shows the lines.";
    return snapshot->names_pending ? "Reading the code…"
                                   : "That function has no samples in this window.";
}

static void draw(struct screen *screen, struct area area)
{
    const struct snapshot *snapshot = screen->snapshot;
    const struct code *code = snapshot->code;
    struct pen pen = area_line(area_take(&area, 1), 0);
    if (code)
        pen_print(&pen, STYLE_TITLES, "   Self  of %s samples in %s",
                  show_integer((double)snapshot->totals[screen->query.event].samples).chars,
                  code->dso->chars);
    pen_repeat(&pen, STYLE_TITLES, " ", pen_room(&pen));
    const char *caveat = caveat_of(snapshot);
    if (caveat) {
        pen = area_line(area_take(&area, 1), 0);
        pen_print(&pen, STYLE_WARM, " %s", caveat);
    }
    screen->body = area;
    if (!snapshot->row_count)
        return;
    scroll_to_cursor(screen, area.height);
    for (size_t row = screen_place(screen)->top; row < snapshot->row_count && area.height; row++)
        draw_row(screen, &area, row);
}

const struct pane code_pane = {
    .shape = SHAPE_CODE,
    .arrange = arrange,
    .draw = draw,
    .move = move,
    .enter = enter,
    .click = click,
};
