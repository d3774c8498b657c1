#include "tui/screen/enter.h"

#include "tui/screen/callers_pane.h"
#include "tui/screen/code_pane.h"
#include "tui/screen/fields.h"
#include "tui/screen/io_view.h"
#include "tui/screen/menu.h"
#include "tui/screen/places.h"
#include "tui/screen/questions.h"
#include "tui/screen/table_pane.h"

/* These two return whether the row of the table is such a one, and has been opened. */

static bool enter_syscall(struct screen *screen, size_t row)
{
    const struct key *key = fields_syscall_key(screen);
    int index = query_key_index(&screen->snapshot->query, key);
    if (index < 0 || !key->field->is_syscall || place_zoomed_on(screen, key))
        return false;
    screen_place(screen)->view->pane->move(screen, 0);
    const struct value *call = &snapshot_values(screen->snapshot, row)[index];
    return call->number >= 0 && question_ask_callers(screen, key, call);
}

static bool enter_tracepoint(struct screen *screen)
{
    const struct key *key = fields_first_open_key(screen);
    if (!key || screen_place(screen)->view != &views[VIEW_SYMBOLS] || screen->query.hide_kernel ||
        screen_source(screen)->events[screen->query.event].holds)
        return false;
    size_t depth = screen->depth;
    place_choose_field(screen, key);
    table_zoom(screen, &views[VIEW_FIELDS]);
    return screen->depth != depth;
}

/* What changes when Enter has led somewhere. */
struct whereabouts {
    uint64_t serial;
    size_t depth, cursor;
    const struct overlay *overlay;
};

static bool has_moved(struct screen *screen, struct whereabouts from)
{
    return screen->query.serial != from.serial || screen->depth != from.depth ||
           screen_place(screen)->cursor != from.cursor || screen->overlay != from.overlay;
}

void enter_selected(struct screen *screen)
{
    const struct place *place = screen_place(screen);
    size_t row;
    if (place->view == &views[VIEW_IO] && table_selected_row(screen, &row)) {
        io_view_enter(screen, row);
        return;
    }
    if (table_selected_row(screen, &row) &&
        (enter_syscall(screen, row) || enter_tracepoint(screen)))
        return;
    struct whereabouts from = {.serial = screen->query.serial,
                               .depth = screen->depth,
                               .cursor = place->cursor,
                               .overlay = screen->overlay};
    const struct pane *pane = place->view->pane;
    bool folds = pane->folds && pane->folds(screen);
    pane->enter(screen);
    if (folds || has_moved(screen, from))
        return;
    /* A function that cannot be narrowed any further has its callers, and then its code. */
    struct focus focus;
    if (place_focus(screen, &focus) && focus.name) {
        if (screen->snapshot->tallies[TALLY_STACKS] && place->view != &views[VIEW_CALLERS])
            callers_open(screen, 0);
        else
            code_open(screen, 0);
    }
    if (!has_moved(screen, from))
        menu_open(screen, 0);
}
