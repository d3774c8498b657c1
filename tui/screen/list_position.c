#include "tui/screen/list_position.h"

void list_draw_position(const struct place *place, size_t count, struct area area,
                        struct pen titles)
{
    size_t height = (size_t)area.height;
    if (!height || count <= height)
        return;
    g_autofree char *words = g_strdup_printf(" %zu/%zu ", place->cursor + 1, count);
    struct pen pen = pen_take_end(&titles, text_width(words));
    pen_text(&pen, STYLE_TITLES, words);

    size_t length = MAX(height * height / count, 1);
    size_t first = place->top * (height - length) / (count - height);
    for (size_t line = first; line < first + length; line++) {
        pen = area_line(area, (int)line);
        pen = pen_take_end(&pen, 1);
        pen_text(&pen, STYLE_DIM, "┃");
    }
}
