#include "tui/screen/tabs.h"

#include "tui/screen/places.h"
#include "tui/table/quantities.h"

/* What the tabs other than the current one give up, in this order. */
enum squeeze { ROOMY, NO_MARGIN, NO_SPACE, BRIEF_NAMES, THREE_LETTERS, NO_NAMES };

static void show_view(struct screen *screen, const void *view)
{
    place_show(screen, view);
}

static bool is_current_tab(struct screen *screen, const struct view *view)
{
    const struct view *shown = screen_place(screen)->view;
    return view == shown || (view->twin && &views[view->twin] == shown);
}

/* What follows the tab's key. Free it with g_free(). */
static char *tab_label(struct screen *screen, const struct view *view, enum squeeze squeeze)
{
    if (is_current_tab(screen, view))
        return g_strdup_printf(" %s ", screen_place(screen)->view->name);
    const char *space = g_ascii_isdigit(view->hotkey) ? "" : " ";
    switch (squeeze) {
    case ROOMY:
        return g_strdup_printf(" %s ", view->name);
    case NO_MARGIN:
        return g_strdup_printf(" %s", view->name);
    case NO_SPACE:
        return g_strconcat(space, view->name, NULL);
    case BRIEF_NAMES:
        return g_strconcat(space, view->brief ?: view->name, NULL);
    case THREE_LETTERS:
        return g_strndup(view->name, 3);
    default:
        return g_strdup("");
    }
}

/* The width of the tabs from the first that does not fit in `room`. */
static int overflow(struct screen *screen, enum squeeze squeeze, int room)
{
    int beyond = 0;
    for (const struct view *view = views; view < views + VIEWS; view++) {
        g_autofree char *label = tab_label(screen, view, squeeze);
        int width = view_has_tab(view, screen) ? 2 + text_width(label) : 0;
        room -= width;
        beyond += room < 0 ? width : 0;
    }
    return beyond;
}

void tabs_draw(struct screen *screen, struct pen pen, struct pen *below)
{
    enum squeeze squeeze = ROOMY;
    while (squeeze < NO_NAMES && overflow(screen, squeeze, pen_room(&pen)) >
                                     (squeeze < BRIEF_NAMES ? 0 : pen_room(below) * 2 / 5))
        squeeze++;
    int beyond = squeeze < NO_NAMES ? overflow(screen, squeeze, pen_room(&pen)) : 0;
    for (const struct view *view = views; view < views + VIEWS; view++) {
        if (!view_has_tab(view, screen))
            continue;
        bool is_current = is_current_tab(screen, view);
        g_autofree char *label = tab_label(screen, view, squeeze);
        if (beyond && 2 + text_width(label) > pen_room(&pen)) {
            pen = pen_take_end(below, beyond);
            beyond = 0;
        }
        int x = pen.x;
        pen_print(&pen, is_current ? STYLE_BRAND : STYLE_ACCENT, " %c", view->hotkey);
        pen_text(&pen, is_current ? STYLE_BRAND : STYLE_PLAIN, label);
        screen_add_hotspot(screen, &pen, x, show_view, view);
    }
}
