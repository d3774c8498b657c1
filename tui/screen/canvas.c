#include "tui/screen/canvas.h"

#include <curses.h>
#include <langinfo.h>
#include <wchar.h>

#include "tui/table/quantities.h"

enum { OWN = -1 /* the terminal's own colour */ };

#define FLAME(basic, rich)                                                                         \
    {                                                                                              \
        {COLOR_BLACK, basic}, {16, rich}, 0, A_UNDERLINE                                           \
    }

/* The 256-colour shades are of middling brightness, so as to read on light and dark alike. */
static const struct {
    short basic[2], rich[2]; /* foreground and background */
    attr_t attributes, without_colour;
} palette[STYLES] = {
    [STYLE_PLAIN] = {{OWN, OWN}, {OWN, OWN}, 0, 0},
    [STYLE_BOLD] = {{OWN, OWN}, {OWN, OWN}, A_BOLD, A_BOLD},
    [STYLE_DIM] = {{OWN, OWN}, {244, OWN}, 0, 0},
    [STYLE_BRAND] = {{COLOR_WHITE, COLOR_BLUE}, {231, 25}, A_BOLD, A_REVERSE},
    [STYLE_ACCENT] = {{COLOR_CYAN, OWN}, {32, OWN}, A_BOLD, A_BOLD},
    [STYLE_TITLES] = {{COLOR_BLACK, COLOR_WHITE}, {253, 239}, 0, A_UNDERLINE},
    [STYLE_SORTED] = {{COLOR_WHITE, COLOR_BLUE}, {231, 25}, A_BOLD, A_UNDERLINE | A_BOLD},
    [STYLE_SELECTED] = {{COLOR_BLACK, COLOR_CYAN}, {16, 74}, 0, A_REVERSE},
    [STYLE_WARM] = {{COLOR_YELLOW, OWN}, {172, OWN}, 0, 0},
    [STYLE_HOT] = {{COLOR_RED, OWN}, {196, OWN}, A_BOLD, A_BOLD},
    [STYLE_ALERT] = {{COLOR_WHITE, COLOR_RED}, {231, 160}, A_BOLD, A_REVERSE},
    [STYLE_USER] = {{COLOR_GREEN, OWN}, {35, OWN}, 0, 0},
    [STYLE_KERNEL] = {{COLOR_MAGENTA, OWN}, {168, OWN}, 0, 0},
    [STYLE_JIT] = {{COLOR_CYAN, OWN}, {37, OWN}, 0, 0},
    [STYLE_RUNTIME] = {{COLOR_YELLOW, OWN}, {136, OWN}, 0, A_BOLD},
    [STYLE_TREND] = {{COLOR_BLUE, OWN}, {68, OWN}, 0, 0},
    [STYLE_FLAME_MATCH] = {{COLOR_WHITE, COLOR_MAGENTA}, {231, 127}, A_BOLD, A_BOLD | A_UNDERLINE},
    [STYLE_FLAME_MORE] = FLAME(COLOR_RED, 203),
    [STYLE_FLAME_LESS] = FLAME(COLOR_CYAN, 75),
    [STYLE_FLAME_KERNEL] = FLAME(COLOR_WHITE, 146),
    FLAME(COLOR_WHITE, 182),
    [STYLE_FLAME_JIT] = FLAME(COLOR_GREEN, 114),
    FLAME(COLOR_GREEN, 150),
    [STYLE_FLAME_RUNTIME] = FLAME(COLOR_CYAN, 117),
    FLAME(COLOR_CYAN, 116),
    [STYLE_FLAME_USER] = FLAME(COLOR_YELLOW, 214),
    FLAME(COLOR_YELLOW, 221),
    FLAME(COLOR_RED, 209),
    FLAME(COLOR_YELLOW, 215),
    FLAME(COLOR_RED, 208),
    FLAME(COLOR_YELLOW, 222),
};

static const wchar_t graphics[] = L"╸┃▁▂▃▄▅▆▇█▏■━─│┌┐└┘├►▼▲…·›↑↓←→×";
static const char spellings[] = "-#_.:-=+*#||=-|+++++>v^~.>^v<>x";

static bool coloured, unicode;

void canvas_init(void)
{
    const char *refusal = g_getenv("NO_COLOR");
    unicode = g_str_equal(nl_langinfo(CODESET), "UTF-8");
    coloured =
        !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (short style = 1; coloured && style < STYLES; style++) {
        const short *colours = COLORS >= 256 ? palette[style].rich : palette[style].basic;
        init_pair(style, colours[0], colours[1]);
    }
    /* To return to pair 0, ncurses resets everything, in twice the bytes that another pair takes.
     */
    if (coloured) {
        init_pair(STYLES, OWN, OWN);
        bkgd((chtype)COLOR_PAIR(STYLES) | ' ');
    }
}

struct area canvas_area(void)
{
    return (struct area){.height = LINES, .width = COLS};
}

struct pen area_line(struct area area, int line)
{
    bool inside = line >= 0 && line < area.height;
    return (struct pen){.y = area.y + line, .x = area.x, .end = area.x + (inside ? area.width : 0)};
}

struct area area_take(struct area *area, int lines)
{
    struct area top = *area;
    top.height = CLAMP(lines, 0, area->height);
    area->y += top.height;
    area->height -= top.height;
    return top;
}

static void set_style(const struct pen *pen, enum style style)
{
    if (pen->selected)
        style = STYLE_SELECTED;
    attr_set(coloured ? palette[style].attributes : palette[style].without_colour,
             coloured ? (short)style : 0, NULL);
}

/* Takes the columns that character_width() promises, whatever the terminal can show. */
static void put(struct pen *pen, gunichar character)
{
    wchar_t wide = (wchar_t)character;
    int width = character_width(character);
    if (character > '~' && (!unicode || wcwidth(wide) != width)) {
        const wchar_t *graphic = wcschr(graphics, wide);
        for (int i = 0; i < width; i++)
            mvaddch(pen->y, pen->x + i, (chtype)(graphic ? spellings[graphic - graphics] : '?'));
    } else {
        mvaddnwstr(pen->y, pen->x, &wide, 1);
    }
    pen->x += width;
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    if (!pen_room(pen))
        return;
    int width = text_width(text);
    bool fits = width <= pen_room(pen);
    set_style(pen, style);
    if (fits && g_str_is_ascii(text)) {
        mvaddstr(pen->y, pen->x, text);
        pen->x += width;
        return;
    }
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (character_width(character) + !fits > pen_room(pen))
            break;
        put(pen, character);
    }
    if (!fits)
        put(pen, L'…');
}

void pen_print(struct pen *pen, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

void pen_space(struct pen *pen, int count)
{
    count = CLAMP(count, 0, pen_room(pen));
    if (count)
        mvhline(pen->y, pen->x, ' ', count);
    pen->x += count;
}

void pen_repeat(struct pen *pen, enum style style, const char *glyph, int count)
{
    set_style(pen, style);
    if (*glyph == ' ')
        pen_space(pen, count);
    else
        for (count = MIN(count, pen_room(pen)); count > 0; count--)
            put(pen, g_utf8_get_char(glyph));
}

void pen_left(struct pen *pen, enum style style, const char *text, int width)
{
    struct pen part = *pen;
    part.end = MIN(pen->end, pen->x + MAX(width, 0));
    pen_text(&part, style, text);
    pen_repeat(&part, style, " ", pen_room(&part));
    pen->x = part.x;
}

void pen_right(struct pen *pen, enum style style, const char *text, int width)
{
    int padding = MAX(0, width - text_width(text));
    pen_repeat(pen, style, " ", padding);
    pen_left(pen, style, text, width - padding);
}

struct pen pen_take_end(struct pen *pen, int width)
{
    struct pen end = *pen;
    if (width <= pen_room(pen))
        pen->end -= width;
    end.x = pen->end;
    return end;
}
