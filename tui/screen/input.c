#include "tui/screen/input.h"

#include <curses.h>

#include "tui/screen/actions.h"
#include "tui/screen/places.h"
#include "tui/screen/timeline.h"

enum { DELETE = 127, WHEEL_LINES = 3, MOUSE_BURST = 8 };

static void edit_search(struct screen *screen, int key)
{
    struct place *place = screen_place(screen);
    char *search = place->search, *end = search + strlen(search);
    if (key == '\r' || key == '\n' || key == KEY_ENTER) {
        screen->searching = false;
        return;
    }
    if (key == ESCAPE || key == CONTROL('U')) {
        screen->searching = key != ESCAPE;
        *search = '\0';
    } else if (key == KEY_BACKSPACE || key == DELETE || key == CONTROL('H')) {
        *(g_utf8_find_prev_char(search, end) ?: search) = '\0';
    } else if (key >= ' ' && key <= UCHAR_MAX && end + 1 < search + MAX_SEARCH) {
        end[0] = (char)key;
        end[1] = '\0';
    }
    if (*search)
        place->cursor = place->selected = 0;
    screen_arrange(screen);
}

void input_click(struct screen *screen, int y, int x)
{
    if (screen->overlay) {
        screen->overlay = NULL;
        return;
    }
    if (timeline_press(screen, y, x))
        return;
    for (const struct hotspot *spot = screen->hotspots;
         spot < screen->hotspots + screen->hotspot_count; spot++) {
        if (spot->y == y && x >= spot->x && x < spot->end) {
            spot->click(screen, spot->target);
            return;
        }
    }
    if (y >= screen->body.y && y < screen->body.y + screen->body.height)
        screen_place(screen)->view->pane->click(screen, y, x);
}

static void use_mouse_event(struct screen *screen, MEVENT event)
{
    if (event.bstate & BUTTON1_PRESSED)
        input_click(screen, event.y, event.x);
    if (event.bstate & BUTTON1_RELEASED)
        timeline_release(screen, event.x);
    for (int i = 0; event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED) && i < WHEEL_LINES; i++)
        action_perform(screen, action_for(event.bstate & BUTTON4_PRESSED ? KEY_UP : KEY_DOWN));
}

/* Events that arrive together come as one key, and ncurses hands them out newest first. */
static void use_mouse(struct screen *screen)
{
    MEVENT events[MOUSE_BURST];
    size_t count = 0;
    while (count < MOUSE_BURST && getmouse(&events[count]) == OK)
        count++;
    while (count)
        use_mouse_event(screen, events[--count]);
}

static const struct view *view_for_key(const struct screen *screen, int key)
{
    for (const struct view *view = views; view < views + VIEWS; view++)
        if (view->hotkey == key && view_has_tab(view, screen))
            return view;
    return NULL;
}

void input_key(struct screen *screen, int key)
{
    const struct action *action = action_for(key);
    const struct view *view = view_for_key(screen, key);
    text_replace(&screen->message, NULL);
    if (key == KEY_MOUSE)
        use_mouse(screen);
    else if (screen->searching && !(key > UCHAR_MAX && action_moves(action)))
        edit_search(screen, key);
    else if (view && !screen->overlay)
        place_show(screen, view);
    else if (key != KEY_RESIZE)
        action_perform(screen, action);
    screen->previous_key = key;
}
