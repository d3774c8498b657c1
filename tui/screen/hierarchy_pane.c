#include "tui/screen/hierarchy_pane.h"

#include "tui/screen/callers_pane.h"
#include "tui/screen/calls.h"
#include "tui/screen/list_position.h"
#include "tui/screen/places.h"
#include "tui/screen/table_cells.h"
#include "tui/screen/table_pane.h"
#include "tui/screen/table_widths.h"
#include "tui/table/command_text.h"
#include "tui/table/hierarchy.h"
#include "tui/table/shorten.h"

enum { INDENT = 2 };

struct hierarchy_state {
    struct hierarchy hierarchy;
    GHashTable *unfolded; /* by a group's id, whether the user opened or closed it */
    bool is_all_open;     /* of all other groups */
};

static struct hierarchy_state *state_of(const struct screen *screen)
{
    return screen_pane_state(screen, &hierarchy_pane);
}

static void destroy_state(void *memory)
{
    struct hierarchy_state *state = memory;
    hierarchy_destroy(&state->hierarchy);
    g_clear_pointer(&state->unfolded, g_hash_table_unref);
}

void hierarchy_toggle(struct screen *screen, int unused G_GNUC_UNUSED)
{
    bool is_shown = screen_place(screen)->view == &views[VIEW_HIERARCHY];
    place_show(screen, is_shown ? screen->first_view : &views[VIEW_HIERARCHY]);
}

/* A search opens the way to its matches. */
static bool is_open(void *context, uint64_t id)
{
    struct screen *screen = context;
    const struct hierarchy_state *state = state_of(screen);
    void *chosen;
    if (g_hash_table_lookup_extended(state->unfolded, GSIZE_TO_POINTER(id), NULL, &chosen))
        return chosen != NULL;
    return state->is_all_open || *screen_place(screen)->search;
}

static void arrange(struct screen *screen)
{
    struct place *place = screen_place(screen);
    struct hierarchy_state *state = state_of(screen);
    if (!state->unfolded)
        state->unfolded = g_hash_table_new(NULL, NULL);
    hierarchy_destroy(&state->hierarchy);
    hierarchy_init(&state->hierarchy, screen->snapshot,
                   &(struct hierarchy_request){table_lay_out(screen), ON_SCREEN, is_open, screen});
    if (place->selected)
        hierarchy_find(&state->hierarchy, place->selected, &place->cursor);
    list_move(place, state->hierarchy.count, 0);
}

static bool selected_line(struct screen *screen, struct hierarchy_line *line)
{
    const struct hierarchy *hierarchy = &state_of(screen)->hierarchy;
    if (hierarchy->count)
        *line = hierarchy_line(hierarchy, screen_place(screen)->cursor);
    return hierarchy->count > 0;
}

static bool selected_row(struct screen *screen, size_t *row)
{
    struct hierarchy_line line;
    if (!selected_line(screen, &line) || line.is_group)
        return false;
    *row = line.row;
    return true;
}

static const struct snapshot *selected_group(struct screen *screen, size_t *row)
{
    struct hierarchy_line line;
    if (!selected_line(screen, &line))
        return NULL;
    *row = line.row;
    return line.snapshot;
}

static void move(struct screen *screen, long lines)
{
    struct hierarchy_line line;
    list_move(screen_place(screen), state_of(screen)->hierarchy.count, lines);
    if (selected_line(screen, &line))
        screen_place(screen)->selected = line.snapshot->rows[line.row].id;
}

/* Selects the group at `level` that the selected line is in. */
static void move_out_to(struct screen *screen, size_t level)
{
    struct place *place = screen_place(screen);
    place->cursor = hierarchy_group_of(&state_of(screen)->hierarchy, place->cursor, level);
    move(screen, 0);
}

void hierarchy_fold(struct screen *screen, enum folding folding)
{
    struct hierarchy_state *state = state_of(screen);
    struct hierarchy_line line;
    if (!selected_line(screen, &line))
        return;
    move(screen, 0);
    if (folding == FOLD_TOGGLE) {
        if (!line.is_group && line.level)
            move_out_to(screen, line.level - 1);
        g_hash_table_insert(state->unfolded, GSIZE_TO_POINTER(screen_place(screen)->selected),
                            GINT_TO_POINTER(line.is_group && !line.is_open));
    } else {
        state->is_all_open = folding == FOLD_NONE;
        g_hash_table_remove_all(state->unfolded);
        if (!state->is_all_open)
            move_out_to(screen, 0);
    }
    arrange(screen);
}

static void enter(struct screen *screen)
{
    struct hierarchy_line line;
    if (!selected_line(screen, &line))
        return;
    const struct query *query = &line.snapshot->query;
    bool is_function = key_is_symbol(query->keys[query->key_count - 1]);
    if (line.is_group)
        hierarchy_fold(screen, FOLD_TOGGLE);
    else if (is_function && screen->snapshot->tallies[TALLY_STACKS])
        callers_open(screen, 0);
    else
        table_zoom(screen, &views[is_function ? VIEW_THREADS : VIEW_SYMBOLS]);
}

static bool folds(struct screen *screen)
{
    struct hierarchy_line line;
    return selected_line(screen, &line) && line.is_group;
}

static void move_sideways(struct screen *screen, int step)
{
    struct hierarchy_line line;
    if (!selected_line(screen, &line))
        return;
    if (line.is_group && line.is_open == (step < 0))
        hierarchy_fold(screen, FOLD_TOGGLE);
    else if (step < 0 && line.level)
        move_out_to(screen, line.level - 1);
    else if (step > 0 && line.is_group)
        move(screen, 1);
}

static bool focus(struct screen *screen, struct focus *focus)
{
    struct hierarchy_line line;
    move(screen, 0);
    return selected_line(screen, &line) && focus_on_row(line.snapshot, line.row, focus);
}

static uint64_t matched(struct screen *screen)
{
    return state_of(screen)->hierarchy.weight;
}

static void draw_name(struct pen *pen, const struct hierarchy_line *line)
{
    const char *handle = line->is_open ? "- " : "+ ";
    pen_repeat(pen, STYLE_PLAIN, " ", (int)line->level * INDENT);
    pen_text(pen, STYLE_ACCENT, line->is_group ? handle : "  ");
    g_autofree char *name = hierarchy_name(line), *shorter = NULL;
    const struct key *key = line->snapshot->query.keys[line->level];
    int room = pen_room(pen) - 1; /* the last column may be the scroll bar's */
    if (key_is_symbol(key))
        shorter = shorten_function(name, line->snapshot->rows[line->row].kind, room);
    else if (key == &fixed_keys[KEY_CMDLINE])
        shorter = shorten_command(name, room);
    pen_left(pen, line->is_group ? STYLE_BOLD : STYLE_PLAIN, shorter ?: name, MAX(room, 0));
    pen_repeat(pen, STYLE_PLAIN, " ", pen_room(pen));
}

static void draw_line(struct pen pen, const struct columns *columns, const int widths[],
                      const struct hierarchy_line *line)
{
    pen_text(&pen, STYLE_PLAIN, " ");
    for (size_t i = 0; i + 1 < columns->count; i++) {
        if (hierarchy_has_figure(&columns->at[i], line->snapshot, ON_SCREEN))
            table_draw_cell(&pen, &columns->at[i], line->snapshot, line->row, widths[i]);
        else
            pen_space(&pen, widths[i]);
        pen_space(&pen, COLUMN_GAP);
    }
    draw_name(&pen, line);
}

static void draw(struct screen *screen, struct area area)
{
    struct place *place = screen_place(screen);
    const struct hierarchy *hierarchy = &state_of(screen)->hierarchy;
    const struct columns *columns = table_columns(screen);
    int widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < columns->count; i++)
        widths[i] =
            columns->at[i].key ? text_width(columns->at[i].title) + 1 : columns->at[i].width;
    calls_draw_coverage(screen->snapshot, &area);
    struct pen titles = area_line(area_take(&area, 1), 0);
    titles.x = table_draw_titles(screen, titles, widths, COLUMN_GAP);
    screen->body = area;
    list_scroll(place, hierarchy->count, area.height);
    size_t end = MIN(hierarchy->count, place->top + (size_t)area.height);
    for (size_t position = place->top; position < end; position++) {
        struct pen pen = area_line(area, (int)(position - place->top));
        pen.selected = position == place->cursor;
        struct hierarchy_line line = hierarchy_line(hierarchy, position);
        draw_line(pen, columns, widths, &line);
    }
    list_draw_position(place, hierarchy->count, area, titles);
    if (!hierarchy->count)
        table_draw_why_empty(screen, area);
}

const struct pane hierarchy_pane = {
    .shape = SHAPE_ROWS,
    .arrange = arrange,
    .draw = draw,
    .move = move,
    .enter = enter,
    .folds = folds,
    .click = list_click,
    .focus = focus,
    .selected_row = selected_row,
    .selected_group = selected_group,
    .move_sideways = move_sideways,
    .matched = matched,
    .state_size = sizeof(struct hierarchy_state),
    .destroy_state = destroy_state,
};
