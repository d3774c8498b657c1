#include "tui/screen/tree_pane.h"

#include "tui/screen/calls.h"
#include "tui/screen/charts.h"
#include "tui/screen/list_position.h"
#include "tui/screen/places.h"
#include "tui/table/branches.h"

#define HOT_PERCENT 10

enum { TITLES_END = 44 };

struct tree_state {
    GArray *lines;        /* struct branch; like the next, NULL until it is first arranged */
    GHashTable *unfolded; /* by a call's id, whether the user opened or closed it */
    enum folding folding; /* of all other calls */
};

static struct tree_state *state_of(const struct screen *screen)
{
    return screen_pane_state(screen, &tree_pane);
}

static void destroy_state(void *memory)
{
    struct tree_state *state = memory;
    g_clear_pointer(&state->lines, g_array_unref);
    g_clear_pointer(&state->unfolded, g_hash_table_unref);
}

static GArray *lines_of(const struct screen *screen)
{
    return state_of(screen)->lines;
}

static struct branch *branch_at(const struct screen *screen, size_t line)
{
    return &g_array_index(lines_of(screen), struct branch, line);
}

static bool leads_to_match(const struct snapshot *snapshot, const struct call *call,
                           const uint32_t *matches_before)
{
    return matches_before[call->end] > matches_before[call - snapshot->calls + 1];
}

static bool is_open(struct screen *screen, const struct call *call, const uint32_t *matches_before)
{
    void *chosen;
    if (g_hash_table_lookup_extended(state_of(screen)->unfolded, GSIZE_TO_POINTER(call->id), NULL,
                                     &chosen))
        return chosen != NULL;
    if (*screen_place(screen)->search)
        return leads_to_match(screen->snapshot, call, matches_before);
    if (state_of(screen)->folding == FOLD_COLD)
        return percent_of(call->total, screen->snapshot->calls->total) >= HOT_PERCENT;
    return state_of(screen)->folding == FOLD_NONE;
}

static void arrange(struct screen *screen)
{
    const struct snapshot *snapshot = screen->snapshot;
    struct place *place = screen_place(screen);
    uint32_t *matches_before = g_new0(uint32_t, snapshot->call_count + 1);
    for (size_t i = 0; i < snapshot->call_count; i++)
        matches_before[i + 1] =
            matches_before[i] + call_matches(snapshot, &snapshot->calls[i], place->search);
    struct tree_state *state = state_of(screen);
    if (!state->lines) {
        state->lines = g_array_new(FALSE, FALSE, sizeof(struct branch));
        state->unfolded = g_hash_table_new(NULL, NULL);
    }
    g_array_set_size(state->lines, 0);
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct branch));
    const struct call_graph *graph = &screen->run->options->call_graph;
    branches_push_children(stack, snapshot->calls, (struct branch){0}, graph);
    while (stack->len) {
        struct branch branch = g_array_index(stack, struct branch, --stack->len);
        const struct call *call = &snapshot->calls[branch.call];
        bool has_match = matches_before[call->end] > matches_before[branch.call];
        void *parent_id = GSIZE_TO_POINTER(snapshot->calls[call->parent].id);
        if (*place->search && !has_match && !g_hash_table_lookup(state->unfolded, parent_id))
            continue;
        if (call->id == place->selected)
            place->cursor = lines_of(screen)->len;
        branch.is_open = is_open(screen, call, matches_before);
        if (branch.is_open)
            branches_push_children(stack, snapshot->calls, branch, graph);
        g_array_append_val(lines_of(screen), branch);
    }
    g_free(matches_before);
    list_move(place, lines_of(screen)->len, 0);
}

static const struct call *selected_call(struct screen *screen)
{
    return lines_of(screen)->len
               ? &screen->snapshot->calls[branch_at(screen, screen_place(screen)->cursor)->call]
               : NULL;
}

static void move(struct screen *screen, long lines)
{
    list_move(screen_place(screen), lines_of(screen)->len, lines);
    if (selected_call(screen))
        screen_place(screen)->selected = selected_call(screen)->id;
}

static void set_open(struct screen *screen, bool open)
{
    move(screen, 0);
    g_hash_table_insert(state_of(screen)->unfolded, GSIZE_TO_POINTER(selected_call(screen)->id),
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
    state_of(screen)->folding = (enum folding)folding;
    g_hash_table_remove_all(state_of(screen)->unfolded);
    arrange(screen);
}

static bool folds(struct screen *screen)
{
    const struct call *call = selected_call(screen);
    return call && call->end > (size_t)(call - screen->snapshot->calls) + 1;
}

static void enter(struct screen *screen)
{
    if (folds(screen))
        tree_fold(screen, FOLD_TOGGLE);
}

static void move_sideways(struct screen *screen, int step)
{
    const struct call *call = selected_call(screen);
    if (!call)
        return;
    bool shows_callees =
        branch_at(screen, screen_place(screen)->cursor)->is_open && call->self < call->total;
    if (step > 0 || shows_callees) {
        set_open(screen, step > 0);
    } else {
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

static bool selected_row(struct screen *screen, size_t *row)
{
    const struct call *call = selected_call(screen);
    if (call)
        *row = call->row;
    return call != NULL;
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
    struct pen titles = {.y = pen.y, .x = area.x + TITLES_END, .end = pen.end};
    calls_draw_hint(screen, &area);
    screen->body = area;
    list_scroll(place, lines_of(screen)->len, area.height);
    size_t end = MIN(lines_of(screen)->len, place->top + (size_t)area.height);
    /* A deep tree slides left, to keep the selected call's name on the screen. */
    int slide = lines_of(screen)->len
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
        bool is_leaf = call->end == branch->call + 1;
        const char *handle = branch->is_open ? "- " : "+ ";
        pen_text(&pen, STYLE_ACCENT, is_leaf ? "  " : handle);
        calls_draw_name(&pen, snapshot, call->row,
                        call_matches(snapshot, call, place->search) ? STYLE_ALERT : STYLE_PLAIN);
    }
    list_draw_position(place, lines_of(screen)->len, area, titles);
}

const struct pane tree_pane = {
    .shape = SHAPE_TREE,
    .arrange = arrange,
    .draw = draw,
    .move = move,
    .enter = enter,
    .folds = folds,
    .click = list_click,
    .focus = focus,
    .selected_row = selected_row,
    .move_sideways = move_sideways,
    .matched = calls_matched,
    .inverts = true,
    .state_size = sizeof(struct tree_state),
    .destroy_state = destroy_state,
};
