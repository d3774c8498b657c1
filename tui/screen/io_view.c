#include "tui/screen/io_view.h"

#include "tui/screen/fields.h"
#include "tui/screen/places.h"

enum { PROCESS_KEY, CALL_KEY, OBJECT_KEY, IO_KEYS };

void io_view_choose_keys(const struct screen *screen, struct query *query)
{
    const struct key *call = fields_syscall_key(screen), *object = fields_object_key(screen);
    if (!call || !object)
        return;
    query->keys[CALL_KEY] = call;
    query->keys[OBJECT_KEY] = object;
    query->key_count = IO_KEYS;
}

static bool has_one_process(const struct snapshot *snapshot)
{
    for (size_t row = 1; row < snapshot->row_count; row++)
        if (snapshot_values(snapshot, row)[PROCESS_KEY].id !=
            snapshot_values(snapshot, 0)[PROCESS_KEY].id)
            return false;
    return true;
}

/* The width from which a figure is shown, beside no process. It may make the column narrower. */
static int narrow_figure(struct column *column)
{
    static const struct {
        const char *title;
        int width, needs_room;
    } figures[] = {{"Self", 6, 0}, {"Change", 9, 0}, {"Samples", 6, 40},
                   {"p99", 7, 50}, {"Bytes", 7, 60}, {"Errors", 7, 66},
                   {"Max", 7, 90}, {"p50", 7, 98},   {"Before", 9, 108}};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        if (!g_str_equal(column->title, figures[i].title))
            continue;
        column->width = figures[i].width;
        if (column->show == show_integer)
            column->show = show_scaled;
        if (column->number == figures_samples)
            column->title = "Calls";
        return figures[i].needs_room;
    }
    return column->look == LOOK_HISTOGRAM ? 120 : 150;
}

bool io_view_lays_out(struct screen *screen)
{
    const struct query *query = &screen->snapshot->query;
    if (query->is_hierarchy || !fields_have_call_objects(screen))
        return false;
    if (query->key_count == 1)
        return query->keys[0] == fields_syscall_key(screen);
    return screen_place(screen)->view == &views[VIEW_IO] && query->key_count == IO_KEYS;
}

void io_view_lay_out(struct columns *columns, const struct screen *screen, int width)
{
    enum { ROOM_FOR_PROCESS = 12, ROOM_FOR_OBJECT = 18, ROOM_FOR_CHANGE = 12 };
    const struct snapshot *snapshot = screen->snapshot;
    bool has_objects = snapshot->query.key_count == IO_KEYS;
    bool shows_process = has_objects && !has_one_process(snapshot);
    width -= shows_process ? ROOM_FOR_PROCESS : 0;
    width += has_objects ? 0 : ROOM_FOR_OBJECT;
    width -= snapshot->comparison.unit ? ROOM_FOR_CHANGE : 0;
    size_t count = 0;
    for (size_t i = 0; i < columns->count; i++) {
        struct column column = columns->at[i];
        bool is_kept;
        if (column.key) {
            if (has_objects && column.key_index != PROCESS_KEY)
                column.title = column.key_index == CALL_KEY ? "Call" : "Object";
            column.width = text_width(column.title);
            is_kept = column.look == LOOK_NAME && (column.key->field || shows_process);
        } else if (column.event != screen->query.event || column.look == LOOK_BAR) {
            is_kept = false;
        } else {
            if (column.look == LOOK_HEAT)
                column.title = "Self";
            is_kept = narrow_figure(&column) <= MAX(width, 0);
        }
        if (is_kept)
            columns->at[count++] = column;
    }
    columns->count = count;
}

void io_view_enter(struct screen *screen, size_t row)
{
    const struct query *query = &screen->snapshot->query;
    if (query->key_count < IO_KEYS)
        return;
    const struct value *values = snapshot_values(screen->snapshot, row);
    const struct key *const keys[] = {query->keys[PROCESS_KEY], query->keys[OBJECT_KEY]};
    size_t depth = screen->depth;
    screen_place(screen)->view->pane->move(screen, 0);
    place_zoom(screen, &views[VIEW_SYSCALLS], keys,
               (struct value[]){values[PROCESS_KEY], values[OBJECT_KEY]}, G_N_ELEMENTS(keys));
    if (screen->depth == depth)
        place_show(screen, &views[VIEW_SYSCALLS]);
}
