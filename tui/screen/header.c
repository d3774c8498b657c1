#include "tui/screen/header.h"

#include "engine/base/wall_time.h"
#include "engine/query/snapshot.h"
#include "tui/screen/canvas.h"
#include "tui/screen/hosts_view.h"
#include "tui/screen/machine_lines.h"
#include "tui/screen/overlays.h"
#include "tui/screen/places.h"
#include "tui/screen/rewind.h"
#include "tui/screen/tabs.h"
#include "tui/screen/timeline.h"
#include "tui/table/bytes.h"
#include "tui/table/quantities.h"
#include "tui/table/shorten.h"

/* Whether a part of a line fits in `room`, which it is then taken from. */
static bool take_room(int *room, const char *part, int margin)
{
    bool fits = *part && text_width(part) + margin <= *room;
    *room -= fits ? text_width(part) + margin : 0;
    return fits;
}

static void draw_at_end(struct pen *line, bool is_shown, enum style style, const char *text)
{
    if (!is_shown)
        return;
    struct pen pen = pen_take_end(line, text_width(text));
    pen_text(&pen, style, text);
}

/* What is lost and what viewer costs, as far as there is room. A loss is also a note. */
static void draw_health(const struct snapshot *snapshot, struct pen *line)
{
    uint64_t lost = snapshot->tallies[TALLY_LOST];
    struct overhead estimate = snapshot->recent_overhead;
    double percent = estimate.out_of ? overhead_percent(estimate) : 0;
    bool is_dear = percent >= DEAR_OVERHEAD;
    g_autofree char *loss = g_strdup_printf("  lost %s ", show_scaled((double)lost).chars);
    g_autofree char *overhead =
        g_strdup_printf(" %soverhead %s ", is_dear ? "! " : "", show_overhead(percent).chars);
    g_autofree char *cost = g_strdup_printf(" self %.1f%% %.0f MB ", snapshot->cost.share * 100,
                                            (double)snapshot->cost.resident_bytes / 0x1p20);
    int room = pen_room(line);
    bool has_overhead = is_dear && take_room(&room, overhead, 0);
    bool has_loss = take_room(&room, loss, 0);
    if (estimate.out_of && !is_dear)
        has_overhead = take_room(&room, overhead, 0);
    bool has_cost = snapshot->cost.resident_bytes && take_room(&room, cost, 0);
    draw_at_end(line, has_cost, STYLE_DIM, cost);
    draw_at_end(line, has_overhead, is_dear ? STYLE_WARM : STYLE_DIM, overhead);
    draw_at_end(line, has_loss, lost ? STYLE_HOT : STYLE_DIM, loss);
}

static bool is_present(const struct snapshot *snapshot)
{
    return !snapshot->source->is_recorded && !(snapshot->query.end && snapshot->to < snapshot->now);
}

static char *describe_range(const struct snapshot *snapshot)
{
    struct number_text span = show_span((double)(snapshot->to - snapshot->from));
    if (snapshot->source->is_timeless || snapshot->from == snapshot->to)
        return g_strdup("");
    if (is_present(snapshot))
        return g_strdup_printf("last %s", span.chars);
    if (snapshot->source->is_recorded)
        return g_strdup_printf("%s from %s", span.chars,
                               snapshot->from ? show_span((double)snapshot->from).chars
                                              : "the start");
    return g_strdup_printf("%s, %s ago", span.chars,
                           show_span((double)(snapshot->now - snapshot->to)).chars);
}

/* The date and time of the present, or of both ends of a range in the past. */
static char *describe_clock(const struct snapshot *snapshot)
{
    uint64_t start = snapshot->source->wall_start, from = start + snapshot->from,
             to = start + snapshot->to;
    if (!start)
        return g_strdup("");
    if (is_present(snapshot) || snapshot->source->is_timeless) {
        uint64_t time = snapshot->source->is_timeless ? start : to;
        return g_strdup_printf("%s %s", show_date_and_time(time, 0).chars, show_zone(time).chars);
    }
    int decimals = to - from < SECOND;
    return g_strdup_printf("%s-%s %s", show_date_and_time(from, decimals).chars,
                           show_time_of_day(to, decimals).chars, show_zone(to).chars);
}

/* The parts get their room in the order of their worth. */
static void draw_title(const struct screen *screen, struct pen pen)
{
    enum { SHORT_TARGET = 12 };
    const struct snapshot *snapshot = screen->snapshot;
    const struct event_kind *event = &snapshot->source->events[screen->query.event];
    g_autoptr(Text) host = text_new(snapshot->source->host),
                    target = text_new(snapshot->source->target);
    g_autofree char *span = describe_range(snapshot), *clock = describe_clock(snapshot);
    struct number_text rate = show_sampling(event);
    /* Such an event has the name of its topic. */
    g_autofree char *name = g_strndup(event->name, strcspn(event->name, event->holds ? "@" : ""));
    int target_width = MIN(text_width(target->chars), SHORT_TARGET);
    int room = pen_room(&pen) - 1 - target_width - 2 - text_width(name);
    bool has_clock = take_room(&room, clock, 2);
    /* Beside a clock, the range's length says enough. */
    if (has_clock && *span &&
        text_width(span) + 2 + text_width(target->chars) - target_width > room) {
        g_free(span);
        span = g_strdup_printf("%s%s", is_present(snapshot) ? "last " : "",
                               show_span((double)(snapshot->to - snapshot->from)).chars);
    }
    bool has_span = take_room(&room, span, 2);
    int more = CLAMP(text_width(target->chars) - target_width, 0, MAX(room, 0));
    room -= more;
    bool has_rate = take_room(&room, rate.chars, 1), has_brand = take_room(&room, " viewer ", 0);
    if (has_brand)
        pen_text(&pen, STYLE_BRAND, " viewer ");
    if (take_room(&room, host->chars, 2))
        pen_print(&pen, STYLE_DIM, " %s ", host->chars);
    if (has_clock) {
        struct pen end = pen_take_end(&pen, text_width(clock) + (room > 0));
        pen_text(&end, is_present(snapshot) ? STYLE_PLAIN : STYLE_BOLD, clock);
    }
    pen.x++;
    pen_left(&pen, STYLE_BOLD, target->chars, target_width + more);
    pen_print(&pen, STYLE_PLAIN, "  %s", name);
    if (has_rate)
        pen_print(&pen, STYLE_PLAIN, " %s", rate.chars);
    if (has_span)
        pen_print(&pen, STYLE_PLAIN, "  %s", span);
}

static void show_notes(struct screen *screen, const void *unused G_GNUC_UNUSED)
{
    overlay_open(screen, OVERLAY_NOTES);
}

static void draw_notes(struct screen *screen, struct pen *line)
{
    const GArray *notes = screen->snapshot->notes;
    g_autoptr(GString) briefs = g_string_new(NULL);
    for (size_t i = notes->len; i-- > 0;)
        if (note_is_warning(notes_at(notes, i)))
            g_string_append_printf(briefs, briefs->len ? ", %s" : "%s",
                                   notes_at(notes, i)->brief->chars);
    if (!briefs->len)
        return;
    struct pen pen = pen_take_end(line, MIN(text_width(briefs->str) + 4, pen_room(line) / 2));
    int x = pen.x;
    pen_text(&pen, STYLE_ACCENT, " ! ");
    pen_text(&pen, STYLE_WARM, briefs->str);
    screen_add_hotspot(screen, &pen, x, show_notes, NULL);
}

static void draw_badge(struct pen *line, bool shown, enum style style, const char *label)
{
    if (!shown)
        return;
    struct pen pen = pen_take_end(line, text_width(label) + 3);
    pen.x++;
    pen_print(&pen, style, " %s ", label);
}

static void return_to(struct screen *screen, const void *place)
{
    place_return(screen, (size_t)((const struct place *)place - screen->places));
}

static void draw_breadcrumb(struct screen *screen, struct pen pen)
{
    const struct query *query = &screen->query;
    draw_notes(screen, &pen);
    enum comparison_unit unit = screen->snapshot->comparison.unit;
    g_autofree char *comparison =
        unit
            ? g_strconcat(query->baseline.is_other_hosts ? "against the others, in " : "change in ",
                          comparison_unit_name(unit), NULL)
            : g_strdup(query->baseline.is_a_range ? "no baseline yet" : "no baseline by id");
    draw_badge(&pen, screen->snapshot->ending && !screen->snapshot->source->is_recorded,
               STYLE_ALERT, "exited");
    bool can_compare = query->shape == SHAPE_ROWS || query->shape == SHAPE_TREE;
    draw_badge(&pen, query->baseline.to && can_compare, STYLE_TITLES, comparison);
    draw_badge(&pen, query->end, STYLE_ALERT, rewind_is_on_spike(screen) ? "spike" : "paused");
    draw_badge(&pen, query->is_native, STYLE_TITLES, "native");
    draw_badge(&pen, query->hide_kernel || query->hide_user, STYLE_TITLES,
               query->hide_user ? "user hidden" : "kernel hidden");
    for (size_t depth = 0; depth <= screen->depth; depth++) {
        const struct place *place = &screen->places[depth];
        const char *whole = place->filter_count ? "filtered" : "all";
        const char *crumb = depth ? place->crumb->chars : whole;
        pen_text(&pen, STYLE_DIM, depth ? " › " : " ");
        int x = pen.x, share = pen_room(&pen) / (int)(screen->depth - depth + 1);
        g_autofree char *shorter = shorten_symbol(crumb, share);
        pen_left(&pen, depth == screen->depth ? STYLE_BOLD : STYLE_PLAIN, shorter,
                 MIN(text_width(shorter), MAX(share, 3)));
        screen_add_hotspot(screen, &pen, x, return_to, place);
    }
    draw_health(screen->snapshot, &pen);
}

/* The sum of what is held, and how to read it. */
static void draw_held(const struct screen *screen, struct area *area)
{
    const struct snapshot *snapshot = screen->snapshot;
    enum holding holds = snapshot->source->events[snapshot->query.event].holds;
    if (!holds || (snapshot->query.shape != SHAPE_ROWS && snapshot->query.shape != SHAPE_TREE))
        return;
    g_autofree char *held = describe_held(snapshot, snapshot->query.event);
    struct pen pen = area_line(area_take(area, 1), 0);
    pen_print(&pen, STYLE_BOLD, " %s", held);
    if (holds == HOLDS_BLOCKS) {
        pen_print(&pen, STYLE_DIM, "%s; watched %s of the time",
                  snapshot->tallies[TALLY_HEAP_UNWATCHED] ? " in the latest watch" : "",
                  show_percent(snapshot_watched_percent(snapshot)).chars);
        return;
    }
    pen = area_line(area_take(area, 1), 0);
    pen_text(&pen, STYLE_DIM, " By who first touched each page.");
    if (snapshot_grows_in_heap(snapshot) && source_is_running(snapshot->source))
        pen_text(&pen, STYLE_ACCENT, " It is malloc's: x, then a, for who allocated.");
}

/* On a short screen the rows matter most, so the header sheds its lines. */
void header_draw(struct screen *screen, struct area *area)
{
    int height = area->height;
    draw_title(screen, area_line(area_take(area, height >= 4), 0));
    if (height >= 14) {
        if (screen->snapshot->hosts && source_is_running(screen->snapshot->source))
            hosts_draw_line(screen->snapshot, area_line(area_take(area, 1), 0));
        machine_lines_draw(screen->snapshot, area);
        timeline_draw(screen, area_take(area, height >= 36 ? TALL_TIMELINE : 1));
    }
    struct pen tabs = area_line(area_take(area, height >= 8), 0),
               breadcrumb = area_line(area_take(area, height >= 6), 0);
    if (height >= 8)
        tabs_draw(screen, tabs, &breadcrumb);
    draw_breadcrumb(screen, breadcrumb);
    if (height >= 12)
        draw_held(screen, area);
}
