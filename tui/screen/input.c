#include "tui/screen/input.h"

#include <curses.h>

#include "tui/screen/actions.h"
#include "tui/screen/places.h"
#include "tui/screen/timeline.h"

enum { DELETE = 127, WHEEL_LINES = 3 };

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
    g_assert(!screen->awaiting);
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

/* What a click meets is known from drawing, which the events before it may have put out of date. */
static void use_mouse_event(struct screen *screen, struct mouse_event event)
{
    if (event.buttons & (BUTTON1_PRESSED | BUTTON1_RELEASED))
        screen_compose(screen);
    if (event.buttons & BUTTON1_PRESSED)
        input_click(screen, event.y, event.x);
    else if (event.buttons & BUTTON1_RELEASED)
        timeline_release(screen, event.x);
    else if (event.buttons & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        action_move(screen, event.buttons & BUTTON4_PRESSED ? -WHEEL_LINES : WHEEL_LINES);
}

/* Events that arrive together come as one key, and ncurses hands them out newest first. */
static void collect_mouse_events(struct screen *screen)
{
    MEVENT event;
    while (screen->mouse_event_count < MAX_MOUSE_EVENTS && getmouse(&event) == OK)
        screen->mouse_events[screen->mouse_event_count++] =
            (struct mouse_event){.y = event.y, .x = event.x, .buttons = event.bstate};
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
    g_assert(!screen->awaiting);
    const struct action *action = action_for(key);
    const struct view *view = view_for_key(screen, key);
    text_replace(&screen->message, NULL);
    if (key == KEY_MOUSE)
        collect_mouse_events(screen);
    else if (screen->searching && !(key > UCHAR_MAX && action_moves(action)))
        edit_search(screen, key);
    else if (view && !screen->overlay)
        place_show(screen, view);
    else if (key != KEY_RESIZE)
        action_perform(screen, action);
    screen->previous_key = key;
}

/* A sequence that terminfo does not know would otherwise act as Esc and a string of keys. */
static int next_key(void)
{
    int key = getch(), next = key == ESCAPE ? getch() : ERR;
    if (next == ERR)
        return key;
    if (next != '[') {
        ungetch(next);
        return key;
    }
    while ((next = getch()) != ERR && next < '@') {
    }
    return 0;
}

bool input_take(struct screen *screen)
{
    bool any = false;
    for (int key; !screen->awaiting && !screen->quitting; any = true) {
        if (screen->mouse_event_count)
            use_mouse_event(screen, screen->mouse_events[--screen->mouse_event_count]);
        else if ((key = next_key()) != ERR)
            input_key(screen, key);
        else
            break;
    }
    return any;
}
