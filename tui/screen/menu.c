#include "tui/screen/menu.h"

#include <curses.h>
#include <inttypes.h>

#include "tui/screen/questions.h"

enum { NAME_WIDTH = 14 };

struct menu {
    struct subject subject;
    int cursor;
};

static int question_count(void)
{
    int count = 0;
    while (questions[count].name)
        count++;
    return count;
}

void menu_open(struct screen *screen, int unused G_GNUC_UNUSED)
{
    menu_close(screen);
    screen->menu = g_new0(struct menu, 1);
    subject_find(screen, &screen->menu->subject);
}

void menu_close(struct screen *screen)
{
    if (screen->menu)
        subject_clear(&screen->menu->subject);
    g_clear_pointer(&screen->menu, g_free);
}

static void choose(struct screen *screen, const void *target)
{
    const struct question *question = target;
    const char *obstacle = question_obstacle(screen, question, &screen->menu->subject);
    if (obstacle)
        screen_say(screen, "No %s: %s.", question->name, obstacle);
    else
        question_ask(screen, question, &screen->menu->subject);
    menu_close(screen);
}

void menu_take_key(struct screen *screen, int key)
{
    struct menu *menu = screen->menu;
    const struct question *question = questions;
    while (question->name && question->key != key)
        question++;
    if (question->name)
        choose(screen, question);
    else if (key == '\r' || key == '\n' || key == KEY_ENTER)
        choose(screen, &questions[menu->cursor]);
    else if (key == KEY_UP || key == 'k')
        menu->cursor = MAX(menu->cursor - 1, 0);
    else if (key == KEY_DOWN || key == 'j')
        menu->cursor = MIN(menu->cursor + 1, question_count() - 1);
    else if (key != KEY_RESIZE)
        menu_close(screen);
}

static void draw_title(struct pen pen, const struct subject *subject, const GArray *hosts)
{
    pen_text(&pen, STYLE_BRAND, " Ask");
    if (subject->process.text)
        pen_print(&pen, STYLE_BRAND, " %s %" PRId64, subject->process.text->chars,
                  subject->process.number);
    const struct host_state *host = host_states_find(hosts, subject->host);
    if (host)
        pen_print(&pen, STYLE_BRAND, " on %s", host->name->chars);
    if (subject->is_one_of_several)
        pen_text(&pen, STYLE_BRAND, ", the heaviest process");
    if (subject->function)
        pen_print(&pen, STYLE_BRAND, " in %s", subject->function->chars);
    else if (subject->is_one_of_several)
        pen_text(&pen, STYLE_BRAND, " of this row");
    pen_repeat(&pen, STYLE_BRAND, " ", pen_room(&pen));
}

void menu_draw(struct screen *screen, struct area area)
{
    const struct menu *menu = screen->menu;
    area_take(&area, MAX(0, area.height - question_count() - 2));
    screen->hotspot_count = 0;
    draw_title(area_line(area, 0), &menu->subject, screen->snapshot->hosts);
    bool can_start = false;
    for (int i = 0; questions[i].name; i++) {
        const char *obstacle = question_obstacle(screen, &questions[i], &menu->subject);
        can_start |= !obstacle;
        struct pen pen = area_line(area, i + 1);
        int x = pen.x;
        pen.selected = i == menu->cursor;
        pen_print(&pen, obstacle ? STYLE_DIM : STYLE_ACCENT, "  %c  ",
                  obstacle ? '-' : questions[i].key);
        pen_left(&pen, obstacle ? STYLE_DIM : STYLE_BOLD, questions[i].name, NAME_WIDTH);
        pen_left(&pen, obstacle ? STYLE_DIM : STYLE_PLAIN, obstacle ?: questions[i].help,
                 pen_room(&pen));
        screen_add_hotspot(screen, &pen, x, choose, &questions[i]);
    }
    struct pen pen = area_line(area, question_count() + 1);
    pen_left(&pen, STYLE_DIM,
             can_start ? " A letter or Enter starts it. Esc closes."
                       : " Nothing can be asked here. Esc closes.",
             pen_room(&pen));
}
