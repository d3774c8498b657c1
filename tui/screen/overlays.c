#include "tui/screen/overlays.h"

#include "tui/screen/actions.h"
#include "tui/screen/places.h"
#include "tui/screen/table_pane.h"

enum { WIDEST_BOX = 100, MARGIN = 2 };

/* Text that wraps, with a label hanging to its left. */
struct paragraph {
    const char *label, *text;
};

/* A page is a GArray of paragraphs. */
struct overlay {
    const char *title;
    void (*compose)(struct screen *screen, GArray *page);
};

static void add(GArray *page, const char *label, const char *text)
{
    g_array_append_vals(page, &(struct paragraph){label, text}, 1);
}

static void compose_help(struct screen *screen G_GNUC_UNUSED, GArray *page)
{
    add(page, "1 2 3 …", "show the same samples in another view");
    for (const struct action *action = actions; action->help; action++)
        if (action->label)
            add(page, action->label, action->help);
    add(page, "Mouse", "click a tab, a title or a row; click a row again to zoom");
}

static void compose_notes(struct screen *screen, GArray *page)
{
    const GArray *notes = screen->snapshot->notes;
    for (size_t i = notes->len; i-- > 0;) {
        const struct note *note = notes_at(notes, i);
        add(page, note->brief->chars, note->text->chars);
        if (*note->remedy->chars)
            add(page, "→", note->remedy->chars);
        if (i)
            add(page, "", "");
    }
    if (!notes->len)
        add(page, "", "All is well: nothing is lost, and everything has its name.");
}

static void compose_row(struct screen *screen, GArray *page)
{
    const struct snapshot *snapshot = screen->snapshot;
    struct focus focus;
    size_t row;
    if (!table_selected_row(screen, &row) && place_focus(screen, &focus) && focus.name)
        add(page, "Symbol", focus.name->chars);
    for (size_t i = 0; table_selected_row(screen, &row) && i < snapshot->query.key_count; i++) {
        const struct key *key = snapshot->query.keys[i];
        const struct text *text = snapshot_values(snapshot, row)[i].text;
        if (text)
            add(page, key->label_title ?: key->title, text->chars);
    }
    for (size_t depth = 1; depth <= screen->depth; depth++)
        add(page, depth == 1 ? "Within" : "›", screen->places[depth].crumb->chars);
}

static const struct overlay overlays[] = {
    [OVERLAY_HELP] = {"Keys", compose_help},
    [OVERLAY_NOTES] = {"Notes", compose_notes},
    [OVERLAY_ROW] = {"Whole names", compose_row},
};

void overlay_open(struct screen *screen, int overlay)
{
    screen->overlay = &overlays[overlay];
    screen->overlay_top = 0;
}

void overlay_scroll(struct screen *screen, long lines)
{
    screen->overlay_top = (int)CLAMP(screen->overlay_top + lines, 0, INT_MAX);
}

/* Where the line that starts at `text` ends: after a space, if there is one. */
static const char *line_end(const char *text, int width)
{
    const char *at = text, *after_space = NULL;
    for (; *at && (width -= character_width(g_utf8_get_char(at))) >= 0; at = g_utf8_next_char(at))
        if (*at == ' ')
            after_space = at + 1;
    return !*at ? at : after_space ? after_space : MAX(at, g_utf8_next_char(text));
}

/* Returns the number of lines. Those outside `area` are counted and not drawn. */
static int draw_page(const GArray *page, struct area area, int top)
{
    int label_width = 0, line = 0;
    for (size_t i = 0; i < page->len; i++)
        label_width = MAX(label_width, text_width(g_array_index(page, struct paragraph, i).label));
    for (size_t i = 0; i < page->len; i++) {
        struct paragraph rest = g_array_index(page, struct paragraph, i);
        do {
            const char *end = line_end(rest.text, area.width - label_width - MARGIN);
            struct pen pen = area_line(area, line++ - top);
            pen_right(&pen, STYLE_ACCENT, rest.label, label_width);
            pen.x += MARGIN;
            pen_print(&pen, STYLE_PLAIN, "%.*s", (int)(end - rest.text), rest.text);
            rest = (struct paragraph){"", end};
        } while (*rest.text);
    }
    return line;
}

static void draw_edge(struct pen pen, const char *left, const char *words, const char *right)
{
    struct pen corner = pen_take_end(&pen, 1);
    pen_text(&corner, STYLE_DIM, right);
    pen_text(&pen, STYLE_DIM, left);
    if (words)
        pen_print(&pen, STYLE_BOLD, " %s ", words);
    pen_repeat(&pen, STYLE_DIM, words ? "─" : " ", pen_room(&pen));
}

void overlay_draw(struct screen *screen)
{
    g_autoptr(GArray) page = g_array_new(FALSE, FALSE, sizeof(struct paragraph));
    screen->overlay->compose(screen, page);
    struct area whole = canvas_area(), box = {.width = MIN(whole.width, WIDEST_BOX)};
    struct area inside = {.width = box.width - 2 * MARGIN};
    int lines = draw_page(page, inside, 0);
    box.height = MIN(whole.height, lines + 2);
    box.y = (whole.height - box.height) / 2;
    box.x = (whole.width - box.width) / 2;
    inside = (struct area){box.y + 1, box.x + MARGIN, box.height - 2, inside.width};
    screen->overlay_top = MIN(screen->overlay_top, lines - inside.height);

    for (int line = 1; line < box.height - 1; line++)
        draw_edge(area_line(box, line), "│", NULL, "│");
    draw_edge(area_line(box, 0), "┌─", screen->overlay->title, "┐");
    bool more = screen->overlay_top + inside.height < lines;
    draw_edge(area_line(box, box.height - 1), "└─", more ? "↓ more; Esc closes" : "Esc closes",
              "┘");
    draw_page(page, inside, screen->overlay_top);
}
