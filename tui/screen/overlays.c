#include "tui/screen/overlays.h"

#include "tui/screen/help.h"
#include "tui/screen/places.h"
#include "tui/screen/table_pane.h"

enum { WIDEST_BOX = 100, TWO_COLUMNS = 160, MARGIN = 2 };

/* Text that wraps, with a label hanging to its left. With a NULL label it is a heading. */
struct paragraph {
    char *label, *text;
};

static void clear_paragraph(void *paragraph)
{
    g_free(((struct paragraph *)paragraph)->label);
    g_free(((struct paragraph *)paragraph)->text);
}

/* A page is a GArray of paragraphs. */
struct overlay {
    const char *title;
    void (*compose)(struct screen *screen, GArray *page);
};

static void add(GArray *page, const char *label, const char *text)
{
    g_array_append_vals(page, &(struct paragraph){g_strdup(label), g_strdup(text)}, 1);
}

static void add_help_line(void *page, const char *label, const char *text)
{
    add(page, label, text);
}

static void compose_help(struct screen *screen, GArray *page)
{
    help_list_keys(screen, add_help_line, page);
}

static void add_notes(GArray *page, const GArray *notes, bool are_warnings)
{
    const char *heading = are_warnings ? NULL : "For information:";
    for (size_t i = notes->len; i-- > 0;) {
        const struct note *note = notes_at(notes, i);
        if (note_is_warning(note) != are_warnings)
            continue;
        if (page->len)
            add(page, "", "");
        if (heading)
            add(page, "", g_steal_pointer(&heading));
        add(page, note->brief->chars, note->text->chars);
        if (*note->remedy->chars)
            add(page, "→", note->remedy->chars);
    }
}

static void compose_notes(struct screen *screen, GArray *page)
{
    const GArray *notes = screen->snapshot->notes;
    add_notes(page, notes, true);
    if (!page->len)
        add(page, "",
            notes->len ? "All is well."
                       : "All is well: nothing is lost, and everything has its name.");
    add_notes(page, notes, false);
}

static void add_histogram(GArray *page, const struct latency *latency)
{
    uint64_t all = 0;
    for (size_t bin = 0; bin < LATENCY_BINS; bin++)
        all += latency->bins[bin];
    for (size_t bin = 0; all && bin < LATENCY_BINS; bin++) {
        bool is_last = bin + 1 == LATENCY_BINS;
        g_autofree char *label =
            g_strdup_printf("%s %s", is_last ? "from" : "under",
                            show_span((double)latency_bin_end(bin - is_last)).chars);
        g_autoptr(GString) bar = g_string_new(NULL);
        g_string_printf(bar, "%10s ", show_integer((double)latency->bins[bin]).chars);
        for (uint64_t length = (latency->bins[bin] * 40 + all - 1) / all; length; length--)
            g_string_append(bar, "■");
        add(page, label, bar->str);
    }
}

static void compose_event(struct screen *screen, GArray *page)
{
    if (screen->snapshot->query.shape != SHAPE_EVENTS || !screen->snapshot->row_count)
        return;
    const struct value *values = snapshot_values(screen->snapshot, screen_place(screen)->cursor);
    g_auto(GStrv) functions = g_strsplit(values[EVENT_KEY_STACK].text->chars, STACK_SEPARATOR, -1);
    add(page, "Event", values[EVENT_KEY_NAME].text->chars);
    add(page, "Fields", values[EVENT_KEY_FIELDS].text->chars);
    for (char **function = functions; *function; function++)
        add(page, function == functions ? "Stack" : "←", *function);
    if (!screen->has_stacks)
        add(page, "", "Press g, and Space to go on, for the callers of events from then on.");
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
            add(page, key->label ? key->label_title : key->title, text->chars);
    }
    bool has_row = table_selected_row(screen, &row);
    if (has_row && snapshot_latency(snapshot, row, snapshot->query.event))
        add_histogram(page, snapshot_latency(snapshot, row, snapshot->query.event));
    else if (has_row && snapshot->latencies)
        add_histogram(page, &snapshot->latencies[row]);
    for (size_t depth = 1; depth <= screen->depth; depth++)
        add(page, depth == 1 ? "Within" : "›", screen->places[depth].crumb->chars);
}

static const struct overlay overlays[] = {
    [OVERLAY_HELP] = {"Keys", compose_help},
    [OVERLAY_NOTES] = {"Notes", compose_notes},
    [OVERLAY_ROW] = {"Row", compose_row},
    [OVERLAY_EVENT] = {"Event", compose_event},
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

/* Returns the number of lines. Those outside `area` are counted and not drawn. */
static int draw_page(const GArray *page, struct area area, int top)
{
    int label_width = 0, line = 0;
    for (size_t i = 0; i < page->len; i++) {
        const char *label = g_array_index(page, struct paragraph, i).label;
        label_width = MAX(label_width, label ? text_width(label) : 0);
    }
    for (size_t i = 0; i < page->len; i++) {
        const struct paragraph *paragraph = &g_array_index(page, struct paragraph, i);
        if (!paragraph->label) {
            struct pen pen = area_line(area, line++ - top);
            pen_text(&pen, STYLE_BOLD, paragraph->text);
            continue;
        }
        const char *rest = paragraph->text;
        do {
            const char *end = text_line_end(rest, area.width - label_width - MARGIN);
            struct pen pen = area_line(area, line++ - top);
            pen_right(&pen, STYLE_ACCENT, rest == paragraph->text ? paragraph->label : "",
                      label_width);
            pen.x += MARGIN;
            pen_print(&pen, STYLE_PLAIN, "%.*s", (int)(end - rest), rest);
            rest = end;
        } while (*rest);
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
    g_array_set_clear_func(page, clear_paragraph);
    screen->overlay->compose(screen, page);
    struct area whole = canvas_area(), box = {.width = MIN(whole.width, WIDEST_BOX)};
    struct area inside = {.width = box.width - 2 * MARGIN};
    int lines = draw_page(page, inside, 0);
    bool has_two_columns = lines + 2 > whole.height && whole.width >= TWO_COLUMNS;
    if (has_two_columns) {
        box.width = TWO_COLUMNS;
        inside.width = (box.width - 3 * MARGIN) / 2;
        lines = (draw_page(page, inside, 0) + 1) / 2;
    }
    box.height = MIN(whole.height, lines + 2);
    box.y = (whole.height - box.height) / 2;
    box.x = (whole.width - box.width) / 2;
    inside = (struct area){
        .y = box.y + 1, .x = box.x + MARGIN, .height = box.height - 2, .width = inside.width};
    screen->overlay_top = MIN(screen->overlay_top, lines - inside.height);

    for (int line = 1; line < box.height - 1; line++)
        draw_edge(area_line(box, line), "│", NULL, "│");
    draw_edge(area_line(box, 0), "┌─", screen->overlay->title, "┐");
    bool more = screen->overlay_top + inside.height < lines;
    draw_edge(area_line(box, box.height - 1), "└─", more ? "↓ more; Esc closes" : "Esc closes",
              "┘");
    draw_page(page, inside, screen->overlay_top);
    inside.x += inside.width + MARGIN;
    if (has_two_columns)
        draw_page(page, inside, screen->overlay_top + lines);
}
