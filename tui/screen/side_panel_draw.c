#include "tui/screen/side_panel_draw.h"

#include <inttypes.h>

#include "tui/screen/calls.h"
#include "tui/screen/charts.h"
#include "tui/screen/fields.h"
#include "tui/screen/side_panel.h"
#include "tui/screen/views.h"
#include "tui/screen/wait_names.h"
#include "tui/table/shorten.h"

enum { LABEL_WIDTH = 9, SHARE_WIDTH = 4, BAR_WIDTH = 8, MOST_FACT_LINES = 6 };

/* A heading, and under it some shares or else a hint. */
struct section {
    const char *title;
    const struct shares *shares;
    uint64_t whole; /* what they are shares of */
    const char *hint;
    enum { OF_FUNCTIONS, OF_LINES, OF_TASKS, OF_FRAMES } lists;
    size_t lines; /* that it gets */
};

struct sections {
    struct section at[BREAKDOWNS + 1];
    size_t count;
};

static struct pen next_line(struct area *area)
{
    return area_line(area_take(area, 1), 0);
}

/* A long text goes on in further lines, but leaves most of the panel to the rest. */
static void draw_fact(struct area *area, const char *label, const char *text)
{
    int most = CLAMP(area->height / 5, 1, MOST_FACT_LINES);
    for (int line = 0; line < most && *text; line++) {
        struct pen pen = next_line(area);
        pen_left(&pen, STYLE_DIM, line ? "" : label, LABEL_WIDTH - 1);
        pen_space(&pen, 1);
        const char *end = line + 1 < most ? text_line_end(text, pen_room(&pen)) : strchr(text, 0);
        pen_print(&pen, STYLE_PLAIN, "%.*s", (int)(end - text), text);
        text = end;
    }
}

static void draw_known_fact(struct area *area, const char *label, const struct text *text)
{
    if (text)
        draw_fact(area, label, text->chars);
}

static bool has_key(const struct snapshot *snapshot, enum key_id key)
{
    return query_key_index(&snapshot->query, &fixed_keys[key]) >= 0;
}

static void draw_keys(struct area *area, const struct snapshot *snapshot, size_t row)
{
    for (size_t i = 0; i < snapshot->query.key_count; i++) {
        const struct key *key = snapshot->query.keys[i];
        const struct value *value = &snapshot_values(snapshot, row)[i];
        struct column column = {.key = key, .key_index = i};
        struct number_text room;
        g_autofree char *text =
            g_strjoin(" ", column_text(&column, snapshot, row, &room),
                      key->label && value->text ? value->text->chars : NULL, NULL);
        draw_fact(area, key->title, text);
    }
}

static void draw_process(struct area *area, const struct snapshot *snapshot, size_t row)
{
    const struct process_facts *process = &snapshot->processes[row];
    if (!has_key(snapshot, KEY_CMDLINE))
        draw_known_fact(area, "Command", process->cmdline);
    if (!has_key(snapshot, KEY_USER))
        draw_known_fact(area, "User", process->user);
    if (process->parent_pid && !has_key(snapshot, KEY_PARENT)) {
        g_autofree char *parent = g_strdup_printf(
            "%d %s", process->parent_pid, process->parent_name ? process->parent_name->chars : "");
        draw_fact(area, "Parent", parent);
    }
    if (!isnan(process->usage.resident_bytes))
        draw_fact(area, "Memory", show_bytes(process->usage.resident_bytes).chars);
}

static void draw_wait(struct area *area, const struct snapshot *snapshot, size_t row)
{
    const struct wait_row *wait = &snapshot->waits->rows[row];
    const struct value *values = snapshot_values(snapshot, row);
    draw_fact(area, "Thread", label_text(label_of_threads(&wait->waiters)).chars);
    draw_known_fact(area, "Reason", values[WAIT_KEY_REASON].text);
    draw_known_fact(area, "Object", values[WAIT_KEY_OBJECT].text);
    draw_fact(area, "Waker", label_text(label_of_threads(&wait->wakers)).chars);
}

static void draw_identity(struct area *area, const struct snapshot *snapshot, size_t row,
                          const struct breakdown *breakdown)
{
    if (calls_row_is_process(snapshot, row))
        draw_fact(area, "Process", snapshot_name(snapshot, row));
    else if (query_lists_waits(&snapshot->query))
        draw_wait(area, snapshot, row);
    else
        draw_keys(area, snapshot, row);
    if (snapshot->processes)
        draw_process(area, snapshot, row);
    if (!breakdown)
        return;
    draw_known_fact(area, "Path", breakdown->library_path);
    if (!breakdown->library_path || !breakdown->source_path ||
        breakdown->library_path->id != breakdown->source_path->id)
        draw_known_fact(area, "Source", breakdown->source_path);
    if (!has_key(snapshot, KEY_CGROUP) && !query_code_keys(&snapshot->query))
        draw_known_fact(area, "Cgroup", breakdown->cgroup);
}

static void add_section(struct sections *sections, struct section section)
{
    g_assert(sections->count < G_N_ELEMENTS(sections->at));
    if (section.shares->count || section.hint)
        sections->at[sections->count++] = section;
}

static const char *why_no_callers(const struct screen *screen, const struct breakdown *breakdown)
{
    if (breakdown->weight_with_stacks)
        return "None: stacks start here.";
    if (screen->has_stacks)
        return "No stacks in this window.";
    return screen->snapshot->ending || screen->snapshot->source->is_recorded
               ? "Callers need a run with -g."
               : "Press g to turn stacks on.";
}

static const char *why_no_lines(const struct breakdown *breakdown)
{
    if (breakdown->awaits_lines)
        return "Reading them…";
    if (breakdown->lacks_kernel_lines)
        return "Press 8 to look for the kernel's.";
    return breakdown->lacks_lines ? "Press ↑ or ↓ to read them." : "None are known for this code.";
}

static struct sections choose_sections(const struct screen *screen, const struct snapshot *snapshot,
                                       size_t row, const struct breakdown *breakdown)
{
    const struct shares *by = breakdown->by;
    uint64_t all = breakdown->weight, stacked = breakdown->weight_with_stacks;
    bool is_code = query_code_keys(&snapshot->query) && !calls_row_is_process(snapshot, row);
    bool is_function = is_code && (has_key(snapshot, KEY_SYMBOL) || has_key(snapshot, KEY_INLINED));
    bool lists_callers = screen->places[screen->depth].view == &views[VIEW_CALLERS];
    struct sections sections = {0};
    /* A sum of system calls has a function only from its stack. */
    if (stacked || !fields_have_call_objects(screen))
        add_section(&sections, (struct section){"Functions", &by[BY_FUNCTION], .whole = all});
    if (is_code && !lists_callers)
        add_section(&sections, (struct section){"Callers", &by[BY_CALLER], .whole = stacked,
                                                .hint = why_no_callers(screen, breakdown)});
    if (!lists_callers)
        add_section(&sections, (struct section){"Callees", &by[BY_CALLEE], .whole = stacked});
    if (is_function && !has_key(snapshot, KEY_SRCLINE))
        add_section(&sections,
                    (struct section){"Hot lines", &by[BY_LINE], .whole = all,
                                     .hint = why_no_lines(breakdown), .lists = OF_LINES});
    if (by[BY_PROCESS].found > 1 && by[BY_PROCESS].found < by[BY_THREAD].found)
        add_section(&sections, (struct section){"Processes", &by[BY_PROCESS], .whole = all,
                                                .lists = OF_TASKS});
    if (!has_key(snapshot, KEY_TID))
        add_section(&sections,
                    (struct section){"Threads", &by[BY_THREAD], .whole = all, .lists = OF_TASKS});
    bool has_said_why = stacked || is_code;
    add_section(&sections,
                (struct section){"Commonest stack", &breakdown->stack, .whole = stacked,
                                 .hint = has_said_why ? NULL : why_no_callers(screen, breakdown),
                                 .lists = OF_FRAMES});
    return sections;
}

static struct sections choose_wait_sections(const struct breakdown *breakdown)
{
    struct sections sections = {0};
    add_section(&sections, (struct section){"Waits in", &breakdown->stack,
                                            .whole = breakdown->weight_with_stacks,
                                            .hint = "No stack is known.", .lists = OF_FRAMES});
    add_section(&sections, (struct section){"Woken in", &breakdown->wakers_stack,
                                            .whole = breakdown->wakers_weight, .lists = OF_FRAMES});
    if (breakdown->by[BY_THREAD].found > 1)
        add_section(&sections, (struct section){"Threads", &breakdown->by[BY_THREAD],
                                                .whole = breakdown->weight, .lists = OF_TASKS});
    return sections;
}

/* The tail of a long list is noise, and would change with every answer. */
static size_t wanted_lines(const struct section *section)
{
    enum { ALWAYS_SHOWN = 5 };
    size_t count = section->shares->count;
    while (section->lists != OF_FRAMES && count > ALWAYS_SHOWN &&
           percent_of(section->shares->at[count - 1].weight, section->whole) < 1)
        count--;
    return MAX(count, 1);
}

/* Deals out the lines in turn, so that a short section leaves its room to the long ones. */
static void share_lines(struct sections *sections, int height)
{
    enum { HEADING = 2, LEAST = HEADING + 1 };
    sections->count = MIN(sections->count, (size_t)height / LEAST);
    int spare = height - (int)sections->count * HEADING;
    for (size_t round = 0; round < MAX_SHARES; round++) {
        for (size_t i = 0; i < sections->count && spare > 0; i++) {
            if (round < wanted_lines(&sections->at[i])) {
                sections->at[i].lines++;
                spare--;
            }
        }
    }
}

static void draw_share(struct pen *pen, const struct section *section, const struct share *share)
{
    double percent = percent_of(share->weight, section->whole);
    if (section->lists == OF_FRAMES && share != section->shares->at) {
        pen_right(pen, STYLE_DIM, "←", SHARE_WIDTH);
    } else {
        pen_right(pen, STYLE_PLAIN, percent < 0.5 ? "<1%" : show_whole_percent(percent).chars,
                  SHARE_WIDTH);
    }
    pen_space(pen, 1);
    if (section->lists != OF_FRAMES) {
        chart_share(pen, STYLE_TREND, percent / 100, BAR_WIDTH);
        pen_space(pen, 1);
    }
    const char *name = share->value.text ? share->value.text->chars : "";
    if (section->lists == OF_TASKS) {
        g_autofree char *id = g_strdup_printf(" %" PRId64, share->value.number);
        struct pen end = pen_take_end(pen, text_width(id));
        pen_text(&end, STYLE_DIM, id);
        pen_text(pen, STYLE_PLAIN, name);
        return;
    }
    g_autofree char *shorter = section->lists == OF_LINES
                                   ? shorten_file(name, pen_room(pen))
                                   : shorten_function(name, share->kind, pen_room(pen));
    pen_text(pen, STYLE_PLAIN, shorter);
}

static void draw_section(struct area *area, const struct section *section)
{
    const struct shares *shares = section->shares;
    area_take(area, 1);
    struct pen pen = next_line(area);
    pen_text(&pen, STYLE_BOLD, section->title);
    if (shares->found > section->lines)
        pen_print(&pen, STYLE_DIM, "  %zu of %zu", section->lines, shares->found);
    if (!shares->count) {
        pen = next_line(area);
        pen_text(&pen, STYLE_DIM, section->hint);
    }
    for (size_t i = 0; i < MIN(shares->count, section->lines); i++) {
        pen = next_line(area);
        draw_share(&pen, section, &shares->at[i]);
    }
}

void side_panel_draw(struct screen *screen, struct area area)
{
    if (!area.width)
        return;
    struct pen pen = next_line(&area);
    pen_text(&pen, STYLE_TITLES, "│ Selected");
    pen_right(&pen, STYLE_TITLES, "p hides ", pen_room(&pen));
    for (int line = 0; line < area.height; line++) {
        pen = area_line(area, line);
        pen_text(&pen, STYLE_DIM, "│");
    }
    area.x += 2;
    area.width -= 3;
    size_t row;
    const struct snapshot *snapshot = side_panel_row(screen, &row);
    if (!snapshot)
        return;
    const struct breakdown *breakdown = side_panel_breakdown(screen, snapshot->rows[row].id);
    draw_identity(&area, snapshot, row, breakdown);
    if (!breakdown)
        return;
    if (!breakdown->weight) {
        pen = area_line(area, 1);
        pen_text(&pen, STYLE_DIM, "No samples of its own in this range.");
        return;
    }
    struct sections sections = query_lists_waits(&snapshot->query)
                                   ? choose_wait_sections(breakdown)
                                   : choose_sections(screen, snapshot, row, breakdown);
    share_lines(&sections, area.height);
    for (size_t i = 0; i < sections.count; i++)
        draw_section(&area, &sections.at[i]);
}
