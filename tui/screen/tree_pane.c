#include "tui/screen/tree_pane.h"

#include "engine/base/number.h"
#include "tui/screen/calls.h"
#include "tui/screen/charts.h"
#include "tui/screen/places.h"

#define HOT_PERCENT 10

/* The screen's lines are these. */
struct branch {
    uint32_t call, indent;
    bool is_open;
};

static struct branch *branch_at(const struct screen *screen, size_t line)
{
    return &g_array_index(screen->lines, struct branch, line);
}

static bool leads_to_match(const struct snapshot *snapshot, const struct call *call,
                           const uint32_t *matches_before)
{
    return matches_before[call->end] > matches_before[call - snapshot->calls + 1];
}

static bool is_open(struct screen *screen, const struct call *call, const uint32_t *matches_before)
{
    void *chosen;
    if (g_hash_table_lookup_extended(screen->unfolded, GSIZE_TO_POINTER(call->id), NULL, &chosen))
        return chosen != NULL;
    if (*screen_place(screen)->search)
        return leads_to_match(screen->snapshot, call, matches_before);
    return screen->folding == FOLD_COLD
               ? percent_of(call->total, screen->snapshot->calls->total) >= HOT_PERCENT
               : screen->folding == FOLD_NONE;
}

static int lightest_first(const void *first, const void *second, void *calls)
{
    const struct branch *a = first, *b = second;
    return COMPARE(((const struct call *)calls)[a->call].total,
                   ((const struct call *)calls)[b->call].total)
               ?: COMPARE(b->call, a->call);
}

/* An only child that takes all of the weight is not indented, so that long chains stay in sight. */
static void push_children(GArray *stack, const struct call *calls, struct branch parent)
{
    const struct call *above = &calls[parent.call];
    size_t first = stack->len;
    for (uint32_t child = parent.call + 1; child < calls[parent.call].end; child = calls[child].end)
        g_array_append_vals(
            stack,
            &(struct branch){child,
                             parent.indent +
                                 (parent.call && (calls[child].total < above->total ||
                                                  above->total < calls[above->parent].total)),
                             false},
            1);
    if (stack->len > first)
        qsort_r(&g_array_index(stack, struct branch, first), stack->len - first, sizeof parent,
                lightest_first, (void *)calls);
}

static void arrange(struct screen *screen)
{
    const struct snapshot *snapshot = screen->snapshot;
    struct place *place = screen_place(screen);
    uint32_t *matches_before = g_new0(uint32_t, snapshot->call_count + 1);
    for (size_t i = 0; i < snapshot->call_count; i++)
        matches_before[i + 1] =
            matches_before[i] + call_matches(snapshot, &snapshot->calls[i], place->search);
    screen_reset_lines(screen, sizeof(struct branch));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct branch));
    push_children(stack, snapshot->calls, (struct branch){0});
    while (stack->len) {
        struct branch branch = g_array_index(stack, struct branch, --stack->len);
        const struct call *call = &snapshot->calls[branch.call];
        if (*place->search && matches_before[call->end] == matches_before[branch.call] &&
            !g_hash_table_lookup(screen->unfolded,
                                 GSIZE_TO_POINTER(snapshot->calls[call->parent].id)))
            continue;
        if (call->id == place->selected)
            place->cursor = screen->lines->len;
        if ((branch.is_open = is_open(screen, call, matches_before)))
            push_children(stack, snapshot->calls, branch);
        g_array_append_val(screen->lines, branch);
    }
    g_free(matches_before);
    list_move(place, screen->lines->len, 0);
}

static const struct call *selected_call(struct screen *screen)
{
    return screen->lines->len
               ? &screen->snapshot->calls[branch_at(screen, screen_place(screen)->cursor)->call]
               : NULL;
}

static void move(struct screen *screen, long lines)
{
    list_move(screen_place(screen), screen->lines->len, lines);
    if (selected_call(screen))
        screen_place(screen)->selected = selected_call(screen)->id;
}

static void set_open(struct screen *screen, bool open)
{
    move(screen, 0);
    g_hash_table_insert(screen->unfolded, GSIZE_TO_POINTER(selected_call(screen)->id),
                        GINT_TO_POINTER(open));
    arrange(screen);
}

void tree_fold(struct screen *screen, int folding)
{
    if (screen_place(screen)->view->pane != &tree_pane || !selected_call(screen))
        return;
    if (folding == FOLD_TOGGLE) {
        set_open(screen, !branch_at(screen, screen_place(screen)->cursor)->is_open);
        return;
    }
    screen->folding = folding;
    g_hash_table_remove_all(screen->unfolded);
    arrange(screen);
}

static void enter(struct screen *screen)
{
    tree_fold(screen, FOLD_TOGGLE);
}

static void move_sideways(struct screen *screen, int step)
{
    const struct call *call = selected_call(screen);
    if (call && (step > 0 || (branch_at(screen, screen_place(screen)->cursor)->is_open &&
                              call->self < call->total))) {
        set_open(screen, step > 0);
    } else if (call) {
        screen_place(screen)->selected = screen->snapshot->calls[call->parent].id;
        arrange(screen);
    }
}

static bool focus(struct screen *screen, struct focus *focus)
{
    move(screen, 0);
    return selected_call(screen) &&
           focus_on_row(screen->snapshot, selected_call(screen)->row, focus);
}

static void draw(struct screen *screen, struct area area)
{
    const struct snapshot *snapshot = screen->snapshot;
    struct place *place = screen_place(screen);
    struct pen pen = area_line(area_take(&area, 1), 0);
    pen_left(&pen, STYLE_TITLES,
             snapshot->query.inverted ? "  Total    Self  Function, then its callers"
                                      : "  Total    Self  Function, then its callees",
             pen_room(&pen));
    calls_draw_hint(screen, &area);
    screen->body = area;
    list_scroll(place, screen->lines->len, area.height);
    size_t end = MIN(screen->lines->len, place->top + (size_t)area.height);
    /* A deep tree slides left, to keep the selected call's name on the screen. */
    int slide = screen->lines->len
                    ? MAX(0, (int)branch_at(screen, place->cursor)->indent - area.width / 4)
                    : 0;
    for (size_t line = place->top; line < end; line++) {
        const struct branch *branch = branch_at(screen, line);
        const struct call *call = &snapshot->calls[branch->call];
        double total = percent_of(call->total, snapshot->calls->total),
               self = percent_of(call->self, snapshot->calls->total);
        pen = area_line(area, (int)(line - place->top));
        pen.selected = line == place->cursor;
        pen_right(&pen, STYLE_PLAIN, show_percent(total).chars, 7);
        pen_right(&pen, heat_style(self), self > 0 ? show_percent(self).chars : "", 8);
        pen_repeat(&pen, STYLE_PLAIN, " ",
                   2 + CLAMP((int)branch->indent - slide, 0, area.width / 2));
        pen_text(&pen, STYLE_ACCENT,
                 call->end == branch->call + 1 ? "  "
                 : branch->is_open             ? "- "
                                               : "+ ");
        calls_draw_name(&pen, snapshot, call->row,
                        call_matches(snapshot, call, place->search) ? STYLE_ALERT : STYLE_PLAIN);
    }
}

const struct pane tree_pane = {SHAPE_TREE,     arrange,       draw,
                               move,           enter,         list_click,
                               focus,          move_sideways, .matched = calls_matched,
                               .inverts = true};
