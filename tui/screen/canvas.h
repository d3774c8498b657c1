/* All drawing goes through here: it clips, and spells the graphics in ASCII where it must. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { FLAME_USER_SHADES = 6 };

/* Colours are named by role. */
enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_BRAND,
    STYLE_ACCENT,
    STYLE_TITLES,
    STYLE_SORTED,
    STYLE_SELECTED,
    STYLE_WARM,
    STYLE_HOT,
    STYLE_ALERT,
    STYLE_USER,
    STYLE_KERNEL,
    STYLE_JIT,
    STYLE_RUNTIME,
    STYLE_TREND,
    STYLE_FLAME_MATCH,
    STYLE_FLAME_MORE,
    STYLE_FLAME_LESS,
    STYLE_FLAME_KERNEL,
    STYLE_FLAME_JIT = STYLE_FLAME_KERNEL + 2,
    STYLE_FLAME_RUNTIME = STYLE_FLAME_JIT + 2,
    STYLE_FLAME_USER = STYLE_FLAME_RUNTIME + 2,
    STYLES = STYLE_FLAME_USER + FLAME_USER_SHADES,
};

struct area {
    int y, x, height, width;
};

/* Writes along one line from `x`, and never at or past `end`. */
struct pen {
    int y, x, end;
    bool selected; /* overrides every style */
};

/*
 * Finds out whether there are colours and UTF-8, and sets the styles up. ncurses must be started.
 */
void canvas_init(void);
/* The whole terminal, at its present size. */
struct area canvas_area(void);
/* A pen at the start of one of the area's lines. Outside the area it has no room. */
struct pen area_line(struct area area, int line);
/* Cuts `lines` off the top of the area and returns them. */
struct area area_take(struct area *area, int lines);

/* How many columns are left. */
static inline int pen_room(const struct pen *pen)
{
    return MAX(0, pen->end - pen->x);
}

/*
 * Writes the text and moves the pen past it. The text must be safe to print, as a struct text is.
 * What does not fit ends in an ellipsis.
 */
void pen_text(struct pen *pen, enum style style, const char *text);
/* The same for a formatted text. */
void pen_print(struct pen *pen, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Blanks in the style that was last used, which spares the terminal a change of colour. */
void pen_space(struct pen *pen, int count);

/*
 * Writes the first character of `glyph`, which is one column wide, `count` times or until the end.
 */
void pen_repeat(struct pen *pen, enum style style, const char *glyph, int count);
/* Fills exactly `width` columns, room permitting, with the text at their left. */
void pen_left(struct pen *pen, enum style style, const char *text, int width);
/* The same, with the text at their right. */
void pen_right(struct pen *pen, enum style style, const char *text, int width);
/* Cuts `width` columns off the end of the line, if there is room, and returns a pen for them. */
struct pen pen_take_end(struct pen *pen, int width);
