#include "tui/screen/calls.h"

#include "tui/screen/asked.h"
#include "tui/screen/charts.h"
#include "tui/table/shorten.h"

enum { LIBRARY_END = 120 /* further out, the eye loses the line */ };

size_t call_with_id(const struct snapshot *snapshot, uint64_t id)
{
    for (size_t i = 0; id && i < snapshot->call_count; i++)
        if (snapshot->calls[i].id == id)
            return i;
    return 0;
}

const char *call_name(const struct snapshot *snapshot, const struct call *call)
{
    return call->depth ? snapshot_name(snapshot, call->row) : "all";
}

/* Other rows without code are labels, such as [unknown] and [cut]. */
bool calls_row_is_process(const struct snapshot *snapshot, size_t row)
{
    return snapshot->query.by_process && snapshot->rows[row].kind == CODE_UNKNOWN &&
           *snapshot_name(snapshot, row) != '[';
}

bool call_matches(const struct snapshot *snapshot, const struct call *call, const char *search)
{
    return *search && call->depth && strcasestr(call_name(snapshot, call), search);
}

uint64_t calls_matched(struct screen *screen)
{
    const struct snapshot *snapshot = screen->snapshot;
    uint64_t weight = 0;
    for (size_t i = 0; i < snapshot->call_count;) {
        const struct call *call = &snapshot->calls[i];
        bool matches = call_matches(snapshot, call, screen_place(screen)->search);
        weight += matches ? call->total : 0;
        i = matches ? call->end : i + 1;
    }
    return weight;
}

void calls_draw_coverage(const struct snapshot *snapshot, struct area *area)
{
    if (!snapshot->is_partly_without_stacks)
        return;
    struct pen pen = area_line(area_take(area, 1), 0);
    if (snapshot->percent_with_stacks == 0)
        pen_text(&pen, STYLE_WARM, " These samples have no stacks, so Total is only Self.");
    else if (snapshot->calls)
        pen_print(&pen, STYLE_WARM, " Shares are of the %.1f%% of samples that have stacks.",
                  snapshot->percent_with_stacks);
    else
        pen_print(&pen, STYLE_WARM,
                  " Total is of the %.1f%% of samples that have stacks; Self is of all.",
                  snapshot->percent_with_stacks);
}

void calls_draw_hint(struct screen *screen, struct area *area)
{
    calls_draw_coverage(screen->snapshot, area);
    bool has_stacks = screen->snapshot->tallies[TALLY_STACKS];
    if (has_stacks && screen->snapshot->calls->total)
        return;
    struct pen pen = area_line(area_take(area, 1), 0);
    if (asked_is_starting(screen)) {
        pen_text(&pen, STYLE_DIM, " Counting…");
        return;
    }
    pen_text(&pen, STYLE_WARM,
             screen->has_stacks || has_stacks
                 ? " No stacks in this window."
                 : " These samples have no callers. Press g to turn stacks on.");
}

void calls_draw_name(struct pen *pen, const struct snapshot *snapshot, size_t row, enum style style)
{
    g_autofree char *name =
        shorten_function(snapshot_name(snapshot, row), snapshot->rows[row].kind, pen_room(pen));
    pen_text(pen, style, name);
    const char *dso = snapshot_values(snapshot, row)->text->chars;
    int room = MIN(pen_room(pen), MAX(LIBRARY_END - pen->x, text_width(dso) + 3));
    if (snapshot->rows[row].kind != CODE_UNKNOWN && room > text_width(dso) + 2)
        pen_right(pen, code_style(snapshot->rows[row].kind), dso, room - 1);
    pen_repeat(pen, STYLE_PLAIN, " ", pen_room(pen));
}
