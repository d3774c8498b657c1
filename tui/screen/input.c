#include "tui/screen/input.h"

#include <curses.h>

#include "tui/screen/actions.h"
#include "tui/screen/menu.h"
#include "tui/screen/places.h"
#include "tui/screen/timeline.h"

enum { DELETE = 127, WHEEL_LINES = 3, SEQUENCE_PATIENCE = 10 /* times the wait after Esc */ };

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
    if (!screen->menu && timeline_press(screen, y, x))
        return;
    for (const struct hotspot *hotspot = screen->hotspots;
         hotspot < screen->hotspots + screen->hotspot_count; hotspot++) {
        if (hotspot->y == y && x >= hotspot->x && x < hotspot->end) {
            hotspot->click(screen, hotspot->target);
            return;
        }
    }
    if (screen->menu)
        menu_close(screen);
    else if (y >= screen->body.y && y < screen->body.y + screen->body.height &&
             x < screen->body.x + screen->body.width)
        screen_place(screen)->view->pane->click(screen, y, x);
}

/* What a click meets is known from drawing, which the input before it may have put out of date. */
static void use_mouse_event(struct screen *screen, MEVENT event)
{
    text_replace(&screen->message, NULL);
    screen->previous_key = KEY_MOUSE;
    if (event.bstate & (BUTTON1_PRESSED | BUTTON1_RELEASED))
        screen_compose(screen);
    if (event.bstate & BUTTON1_PRESSED)
        input_click(screen, event.y, event.x);
    else if (event.bstate & BUTTON1_RELEASED)
        timeline_release(screen, event.x);
    else if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        action_move(screen, event.bstate & BUTTON4_PRESSED ? -WHEEL_LINES : WHEEL_LINES);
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
    if (screen->menu)
        menu_take_key(screen, key);
    else if (screen->searching && !(key > UCHAR_MAX && action_moves(action)))
        edit_search(screen, key);
    else if (view && !action && !screen->overlay)
        place_show(screen, view);
    else if (key != KEY_RESIZE)
        action_perform(screen, action);
    screen->previous_key = key;
}

/* The next byte of a sequence that has begun, or ERR. A slow link can split one. */
static int next_byte(void)
{
    timeout(SEQUENCE_PATIENCE * get_escdelay());
    int byte = getch();
    nodelay(stdscr, TRUE);
    return byte;
}

/* Takes the button, column and line as xterm numbers them. */
static MEVENT mouse_event(const int numbers[3], bool is_release)
{
    enum { LEFT = 0, ANY_RELEASED = 3, WHEEL_UP = 64, WHEEL_DOWN = 65, MODIFIERS = 4 | 8 | 16 };
    MEVENT event = {.x = numbers[1] - 1, .y = numbers[2] - 1};
    int button = numbers[0] & ~MODIFIERS;
    if (button == ANY_RELEASED || (button == LEFT && is_release))
        event.bstate = BUTTON1_RELEASED;
    else if (button == LEFT)
        event.bstate = BUTTON1_PRESSED;
    else if (button == WHEEL_UP || button == WHEEL_DOWN)
        event.bstate = button == WHEEL_UP ? BUTTON4_PRESSED : BUTTON5_PRESSED;
    return event;
}

/*
 * Reads what follows `ESC [` in a sequence that is no key. It is a report of the mouse, as `M` and
 * three bytes or as `<` and three numbers, or else it gives an event without buttons.
 */
static MEVENT read_sequence(void)
{
    int numbers[3] = {0}, byte = next_byte();
    if (byte == 'M') {
        for (size_t i = 0; i < G_N_ELEMENTS(numbers) && byte != ERR; i++)
            numbers[i] = (byte = next_byte()) - ' ';
        return byte == ERR ? (MEVENT){0} : mouse_event(numbers, false);
    }
    bool is_mouse = byte == '<';
    size_t last = 0;
    for (; byte >= ' ' && byte < '@'; byte = next_byte()) {
        if (byte == ';')
            last++;
        else if (g_ascii_isdigit(byte) && last < G_N_ELEMENTS(numbers))
            numbers[last] = MIN(numbers[last] * 10 + byte - '0', SHRT_MAX);
    }
    if (byte != ERR && (byte < ' ' || byte > '~'))
        ungetch(byte);
    is_mouse &= last + 1 == G_N_ELEMENTS(numbers) && (byte == 'M' || byte == 'm');
    return is_mouse ? mouse_event(numbers, byte == 'm') : (MEVENT){0};
}

/* Returns whether there was a key or an event to take. */
static bool take_one(struct screen *screen)
{
    int key = getch(), next = key == ESCAPE ? getch() : ERR;
    if (next != ERR && next != '[')
        ungetch(next);
    MEVENT event;
    if (next == '[')
        use_mouse_event(screen, read_sequence());
    else if (key == KEY_MOUSE && getmouse(&event) == OK) /* from gpm, on the console */
        use_mouse_event(screen, event);
    else if (key != ERR)
        input_key(screen, key);
    return key != ERR;
}

bool input_take(struct screen *screen)
{
    bool any = false;
    while (!screen->awaiting && !screen->quitting && take_one(screen))
        any = true;
    return any;
}
