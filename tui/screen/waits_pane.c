#include "tui/screen/waits_pane.h"

#include "engine/query/wait_events.h"
#include "tui/screen/asked.h"
#include "tui/screen/list_position.h"
#include "tui/screen/menu.h"
#include "tui/screen/places.h"
#include "tui/screen/side_panel.h"
#include "tui/screen/table_cells.h"
#include "tui/screen/table_pane.h"
#include "tui/screen/table_widths.h"
#include "tui/screen/wait_chain.h"
#include "tui/screen/wait_columns.h"
#include "tui/screen/wait_names.h"
#include "tui/table/shorten.h"

struct waits_state {
    bool shows_idle;
    int widths[MAX_KEYS];   /* the widest that each name has been, */
    uint64_t widths_serial; /* in the answers to this query */
};

static struct waits_state *state_of(const struct screen *screen)
{
    return screen_pane_state(screen, &waits_pane);
}

static void destroy_state(void *state G_GNUC_UNUSED)
{
}

bool waits_are_known(const struct screen *screen)
{
    const struct source *source = screen_source(screen);
    return source_has_reasons(source, source_waits_for(source, screen->query.event));
}

void waits_shape_query(struct screen *screen, struct query *query)
{
    bool merges = screen_place(screen)->view == &views[VIEW_WAITS];
    query->key_count = WAIT_KEY_IDLE + 1;
    for (size_t i = 0; i < query->key_count; i++)
        query->keys[i] = &wait_keys[i];
    if (merges) {
        query->keys[WAIT_KEY_THREAD] = &wait_keys[WAIT_KEY_POOL];
        query->keys[WAIT_KEY_WAKER] = &wait_keys[WAIT_KEY_WAKING_POOL];
    }
    query->shows_weights = true;
    query->hides_idle = !state_of(screen)->shows_idle && !wait_chain_followed(screen);
    size_t waits = source_waits_for(screen->snapshot ? screen_source(screen) : screen->run->source,
                                    query->event);
    if (waits != NO_EVENT) {
        query->event = waits;
        query->lets_event_change = false;
    }
}

void waits_show(struct screen *screen, int unused G_GNUC_UNUSED)
{
    if (waits_are_known(screen)) {
        place_show(screen, &views[VIEW_WAITS]);
        return;
    }
    menu_open(screen, 0);
    menu_take_key(screen, 'w');
}

void waits_toggle_idle(struct screen *screen, int unused G_GNUC_UNUSED)
{
    if (screen_place(screen)->view->pane != &waits_pane || wait_chain_followed(screen)) {
        screen_say(screen, "Idle waiting is hidden only in Waits, before a waker is followed.");
        return;
    }
    state_of(screen)->shows_idle ^= true;
    screen_ask(screen);
}

static void draw_running(const struct snapshot *snapshot, struct pen pen)
{
    const struct wait_rows *waits = snapshot->waits;
    uint64_t known = waits->running + snapshot->totals[snapshot->query.event].weight;
    if (known)
        pen_print(&pen, STYLE_BOLD, " Running %s",
                  show_percent(percent_of(waits->running, known)).chars);
    else
        pen_text(&pen, STYLE_DIM, " Its waits are not known in this range");
    for (size_t i = 0; i < HOT_FUNCTIONS && waits->hot_functions[i]; i++) {
        pen_text(&pen, STYLE_DIM, i ? ", " : ", in ");
        pen_text(&pen, STYLE_PLAIN, waits->hot_functions[i]->chars);
    }
}

static void draw_summary(struct screen *screen, struct pen pen)
{
    const struct snapshot *snapshot = screen->snapshot;
    if (wait_chain_followed(screen)) {
        draw_running(snapshot, pen);
        return;
    }
    uint64_t idle = snapshot->waits->idle, all = snapshot->totals[snapshot->query.event].weight;
    bool is_hidden = snapshot->query.hides_idle;
    all += is_hidden ? idle : 0;
    pen_print(&pen, STYLE_BOLD, " %s of stalls", show_span((double)(all - idle)).chars);
    pen_print(&pen, STYLE_PLAIN, ", %s threads at a time.",
              show_amount(clock_seconds(all - idle) / snapshot_seconds(snapshot)).chars);
    if (idle)
        pen_print(&pen, STYLE_DIM, "  %s idle is %s", show_span((double)idle).chars,
                  is_hidden ? "hidden; I shows it" : "shown; I hides it");
}

/* What a name's column has in a row: a text, and a remark that is never cut off. */
static struct thread_label label_in(const struct snapshot *snapshot, size_t row, size_t key)
{
    const struct wait_row *wait = &snapshot->waits->rows[row];
    const struct value *values = snapshot_values(snapshot, row);
    const struct row_threads *threads = key == WAIT_KEY_THREAD ? &wait->waiters : &wait->wakers;
    if (key != WAIT_KEY_REASON && threads->count)
        return label_of_threads(threads);
    struct thread_label label = label_of_thread(&values[key]);
    bool is_idle = key == WAIT_KEY_REASON && values[WAIT_KEY_IDLE].id;
    if (key == WAIT_KEY_REASON && wait->is_deadlocked)
        label.name = (struct number_text){"deadlock"};
    else if (is_idle && g_str_equal(label.name.chars, "lock"))
        label.name = (struct number_text){"idle"}; /* the kernel takes any futex for a lock */
    else if (is_idle)
        label.number = (struct number_text){"idle"};
    return label;
}

static int name_width(const struct snapshot *snapshot, size_t row, size_t key)
{
    if (key == WAIT_KEY_OBJECT)
        return text_width(snapshot_values(snapshot, row)[key].text->chars);
    return text_width(label_text(label_in(snapshot, row, key)).chars);
}

/* The widest name gives way first. */
static void fit_columns(struct screen *screen, size_t end, int room, int gap, int widths[])
{
    struct waits_state *state = state_of(screen);
    const struct columns *columns = table_columns(screen);
    if (state->widths_serial != screen->query.serial)
        memset(state->widths, 0, sizeof state->widths);
    state->widths_serial = screen->query.serial;
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->at[i];
        int *widest = &state->widths[column->key_index];
        for (size_t at = screen_place(screen)->top; column->key && at < end; at++)
            *widest =
                MAX(*widest, name_width(screen->snapshot, listing_row(table_listing(screen), at),
                                        column->key_index));
        widths[i] = column->key ? CLAMP(*widest, text_width(column->title) + 1, canvas_area().width)
                                : column->width;
        room -= widths[i] + (i ? gap : 0);
    }
    for (; room < 0; room++) {
        size_t widest = columns->count - 1;
        for (size_t i = 0; i < columns->count; i++)
            if (columns->at[i].key && widths[i] > widths[widest])
                widest = i;
        widths[widest] = MAX(widths[widest] - 1, 1);
    }
}

/* The end of a path or an address tells most. */
static void draw_object(struct pen *pen, enum style style, const char *object, int width)
{
    if (*object == '/' && text_width(object) > width) {
        pen_text(pen, STYLE_DIM, "…");
        for (width--; *object && text_width(object) > width;)
            object = g_utf8_next_char(object);
    }
    pen_left(pen, style, object, width);
}

static void draw_name(struct pen *pen, const struct snapshot *snapshot, size_t row, size_t key,
                      int width)
{
    const struct value *values = snapshot_values(snapshot, row);
    enum style style = values[WAIT_KEY_IDLE].id ? STYLE_DIM : STYLE_PLAIN;
    if (key == WAIT_KEY_OBJECT) {
        draw_object(pen, style, values[key].text->chars, width);
        return;
    }
    if (key == WAIT_KEY_REASON && !values[WAIT_KEY_IDLE].id)
        style = snapshot->waits->rows[row].is_deadlocked ? STYLE_ALERT : STYLE_BOLD;
    struct thread_label label = label_in(snapshot, row, key);
    int remark = *label.number.chars ? text_width(label.number.chars) + 1 : 0;
    int name = CLAMP(width - remark, 0, text_width(label.name.chars));
    pen_left(pen, style, label.name.chars, name);
    pen_space(pen, name < width);
    pen_left(pen, STYLE_DIM, label.number.chars, MAX(width - name - 1, 0));
}

static const char *why_empty(struct screen *screen)
{
    if (*screen_place(screen)->search && screen->snapshot->row_count)
        return "Nothing matches. Esc clears the search.";
    if (asked_is_starting(screen))
        return "Counting…";
    return screen->snapshot->waits->idle ? "No stalls in this range: all waiting was idle."
                                         : "No waits in this range.";
}

static void draw_table(struct screen *screen, struct area area)
{
    struct place *place = screen_place(screen);
    struct listing *listing = table_listing(screen);
    const struct columns *columns = table_columns(screen);
    struct pen titles = area_line(area_take(&area, 1), 0);
    screen->body = area;
    list_scroll(place, listing->count, area.height);
    size_t end = MIN(listing->count, place->top + (size_t)area.height);
    int widths[MAX_COLUMNS] = {0}, gap = area.width < ROOMY_WAITS ? 1 : COLUMN_GAP;
    fit_columns(screen, end, area.width - (listing->count > (size_t)area.height ? 2 : 1), gap,
                widths);
    titles.x = table_draw_titles(screen, titles, widths, gap);
    for (size_t position = place->top; position < end; position++) {
        size_t row = listing_row(listing, position);
        struct pen pen = area_line(area, (int)(position - place->top));
        pen.selected = position == place->cursor;
        pen_text(&pen, STYLE_PLAIN, " ");
        for (size_t i = 0; i < columns->count; i++) {
            if (columns->at[i].key)
                draw_name(&pen, screen->snapshot, row, columns->at[i].key_index, widths[i]);
            else
                table_draw_cell(&pen, &columns->at[i], screen->snapshot, row, widths[i]);
            pen_space(&pen, gap);
        }
        pen_repeat(&pen, STYLE_PLAIN, " ", pen_room(&pen));
    }
    list_draw_position(place, listing->count, area, titles);
    struct pen pen = area_line(area, 1);
    if (!listing->count)
        pen_print(&pen, STYLE_DIM, "  %s", why_empty(screen));
}

static void draw_stack(struct pen pen, const char *label, const struct shares *stack)
{
    enum { LONGEST_NAME = 32 };
    if (stack->count)
        pen_print(&pen, STYLE_DIM, " %s ", label);
    for (const struct share *frame = stack->at; frame < stack->at + stack->count; frame++) {
        g_autofree char *name =
            shorten_function(frame->value.text->chars, frame->kind, LONGEST_NAME);
        pen_text(&pen, STYLE_DIM, frame == stack->at ? "" : STACK_SEPARATOR);
        pen_text(&pen, STYLE_PLAIN, name);
    }
}

static void draw_stacks(struct screen *screen, struct area area)
{
    size_t row;
    const struct breakdown *breakdown =
        table_selected_row(screen, &row)
            ? side_panel_breakdown(screen, screen->snapshot->rows[row].id)
            : NULL;
    if (!breakdown)
        return;
    draw_stack(area_line(area, 0), "waits in", &breakdown->stack);
    draw_stack(area_line(area, 1), "woken in", &breakdown->wakers_stack);
}

static void draw_keys(struct screen *screen, struct pen pen)
{
    g_autofree char *enter = wait_chain_describe_enter(screen);
    bool merges = screen_place(screen)->view == &views[VIEW_WAITS];
    const char *const hints[][2] = {{"Enter", enter},
                                    {"c", "stacks"},
                                    {"u", "waker's"},
                                    {"o", "on CPU"},
                                    {"m", merges ? "each thread" : "merge"}};
    pen_text(&pen, STYLE_DIM, "─");
    for (size_t i = 0; *enter && i < G_N_ELEMENTS(hints); i++) {
        if (text_width(hints[i][0]) + text_width(hints[i][1]) + 3 > pen_room(&pen))
            break;
        pen_print(&pen, STYLE_ACCENT, " %s", hints[i][0]);
        pen_print(&pen, STYLE_PLAIN, " %s ", hints[i][1]);
    }
    pen_repeat(&pen, STYLE_DIM, "─", pen_room(&pen));
}

/* Without the side panel, the stacks are below the table. */
static void draw(struct screen *screen, struct area area)
{
    enum { LEAST_FOR_SUMMARY = 5, LEAST_FOR_STACKS = 10, STACK_LINES = 2 };
    if (area.height < LEAST_FOR_SUMMARY) {
        draw_table(screen, area);
        return;
    }
    bool has_stacks = area.height >= LEAST_FOR_STACKS && area.width == canvas_area().width;
    draw_summary(screen, area_line(area_take(&area, 1), 0));
    draw_table(screen, area_take(&area, area.height - 1 - (has_stacks ? STACK_LINES : 0)));
    draw_keys(screen, area_line(area_take(&area, 1), 0));
    draw_stacks(screen, area);
}

const struct pane waits_pane = {
    .shape = SHAPE_ROWS,
    .arrange = table_arrange,
    .draw = draw,
    .move = table_move,
    .enter = wait_chain_enter,
    .click = list_click,
    .focus = table_focus,
    .selected_row = table_row_at_cursor,
    .matched = table_matched,
    .shows_breakdown = true,
    .state_size = sizeof(struct waits_state),
    .destroy_state = destroy_state,
};
