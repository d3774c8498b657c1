#include "tui/screen/header.h"

#include "engine/host/cpu_map.h"
#include "engine/query/snapshot.h"
#include "tui/screen/canvas.h"
#include "tui/screen/charts.h"
#include "tui/screen/overlays.h"
#include "tui/screen/places.h"
#include "tui/screen/timeline.h"
#include "tui/table/quantities.h"
#include "tui/table/shorten.h"

enum { NARROWEST_METER = 19, USUAL_PER_LINE = 4 };

static void draw_meter(struct pen *pen, size_t cpu, const struct load *load, int width)
{
    double percent = 100 * load_busy_share(load);
    pen_right(pen, STYLE_DIM, show_integer((double)cpu).chars, 4);
    pen->x++;
    chart_load(pen, load, width - 10);
    pen_right(pen, percent >= 90 ? STYLE_BOLD : STYLE_PLAIN, show_whole_percent(percent).chars, 5);
}

/* One column for each CPU or, where there are too many, for the busiest of each few. */
static void draw_sparks(const struct snapshot *snapshot, const uint16_t cpus[], int count,
                        struct area area)
{
    int room = MAX(1, area.width - 7),
        group = (count + room * area.height - 1) / (room * area.height);
    for (int i = 0, line = 0; i < count; line++) {
        struct pen pen = area_line(area, line);
        pen_left(&pen, STYLE_DIM, line ? "" : " CPUs", 6);
        for (int column = 0; column < room && i < count; column++) {
            double busiest = 0;
            for (int end = MIN(count, i + group); i < end; i++)
                busiest = MAX(busiest, load_busy_share(&snapshot->last_loads[cpus[i]]));
            chart_spark(&pen, busiest >= 0.9 ? STYLE_HOT : STYLE_USER, busiest);
        }
    }
}

/* Shows how busy each CPU is at the top of `area`, and takes off the lines that it used. */
static void draw_meters(const struct snapshot *snapshot, struct area *area)
{
    uint16_t cpus[MAX_CPUS];
    int count = 0;
    for (size_t cpu = 0; cpu < MIN(snapshot->last_load_count, MAX_CPUS); cpu++)
        if (load_total(&snapshot->last_loads[cpu]))
            cpus[count++] = (uint16_t)cpu;
    if (!count)
        return;
    int most_lines = MAX(1, (area->height - 12) / 5), most_per_line = area->width / NARROWEST_METER;
    if (count > most_lines * most_per_line) {
        draw_sparks(snapshot, cpus, count,
                    area_take(area, MIN(most_lines, count / MAX(1, area->width - 7) + 1)));
        return;
    }
    int per_line =
        MAX(MIN(MIN(count, USUAL_PER_LINE), most_per_line), (count + most_lines - 1) / most_lines);
    for (int i = 0; i < count;) {
        struct pen pen = area_line(area_take(area, 1), 0);
        for (int end = MIN(count, i + per_line); i < end; i++)
            draw_meter(&pen, cpus[i], &snapshot->last_loads[cpus[i]], area->width / per_line);
    }
}

enum { TIGHTEST = 10 };

static void draw_health(const struct snapshot *snapshot, struct pen *line)
{
    uint64_t lost = snapshot->tallies[TALLY_LOST];
    g_autofree char *loss = g_strdup_printf("lost %s", show_scaled((double)lost).chars);
    g_autofree char *cost = g_strdup_printf("  self %.1f%% %.0f MB", snapshot->cost.share * 100,
                                            (double)snapshot->cost.resident_bytes / 0x1p20);
    if (pen_room(line) >= 70 && snapshot->cost.resident_bytes) {
        struct pen pen = pen_take_end(line, text_width(cost));
        pen_text(&pen, STYLE_DIM, cost);
    }
    struct pen pen = pen_take_end(line, text_width(loss) + 1);
    pen.x++;
    pen_text(&pen, lost ? STYLE_ALERT : STYLE_DIM, loss);
}

static char *describe_range(const struct snapshot *snapshot)
{
    struct number_text span = show_span((double)(snapshot->to - snapshot->from));
    if (snapshot->source->is_timeless)
        return g_strdup("");
    if (snapshot->source->is_recorded)
        return g_strdup_printf("%s from %s", span.chars,
                               snapshot->from ? show_span((double)snapshot->from).chars
                                              : "the start");
    if (snapshot->query.end && snapshot->to < snapshot->now)
        return g_strdup_printf("%s, %s ago", span.chars,
                               show_span((double)(snapshot->now - snapshot->to)).chars);
    return g_strdup_printf("last %s", span.chars);
}

static void draw_title(const struct screen *screen, struct pen pen)
{
    const struct snapshot *snapshot = screen->snapshot;
    const struct event_kind *event = &snapshot->source->events[screen->query.event];
    g_autoptr(Text) host = text_new(snapshot->source->host),
                    target = text_new(snapshot->source->target);
    g_autofree char *sampling =
        g_strchomp(g_strdup_printf("%s %s", event->name, show_sampling(event).chars));
    g_autofree char *span = describe_range(snapshot);
    pen_text(&pen, STYLE_BRAND, " viewer ");
    draw_health(snapshot, &pen);
    /* The host gives way first, then the target. */
    int room = pen_room(&pen) - text_width(sampling) - text_width(span) - 5;
    if (*host->chars && text_width(host->chars) + text_width(target->chars) + 3 <= room)
        pen_print(&pen, STYLE_DIM, " %s ", host->chars);
    pen.x++;
    pen_left(&pen, STYLE_BOLD, target->chars, MIN(text_width(target->chars), MAX(room - 1, 8)));
    pen_print(&pen, STYLE_PLAIN, "  %s", sampling);
    pen_print(&pen, STYLE_PLAIN, "  %s", span);
}

static void show_view(struct screen *screen, const void *view)
{
    place_show(screen, view);
}

static bool is_current_tab(struct screen *screen, const struct view *view)
{
    const struct view *shown = screen_place(screen)->view;
    return view == shown || (view->twin && &views[view->twin] == shown);
}

/* Other tabs lose their margin, then go to brief names (the longest first), 3 letters, none. */
static char *tab_label(struct screen *screen, const struct view *view, int squeeze)
{
    if (is_current_tab(screen, view))
        return g_strdup_printf(" %s ", screen_place(screen)->view->name);
    if (!squeeze)
        return g_strdup_printf(" %s ", view->name);
    const char *name =
        view->brief && text_width(view->name) > TIGHTEST - squeeze ? view->brief : view->name;
    if (squeeze < TIGHTEST - 1)
        return g_strdup_printf(" %s", name);
    return squeeze < TIGHTEST ? g_strdup_printf(" %.3s", name) : g_strdup("");
}

static bool tabs_fit(struct screen *screen, int squeeze, int room)
{
    for (const struct view *view = views; view < views + VIEWS; view++) {
        g_autofree char *label = tab_label(screen, view, squeeze);
        room -= view_has_tab(view, screen) ? 2 + text_width(label) : 0;
    }
    return room >= 0;
}

static void draw_tabs(struct screen *screen, struct pen pen)
{
    int squeeze = 0;
    while (squeeze < TIGHTEST && !tabs_fit(screen, squeeze, pen_room(&pen)))
        squeeze++;
    for (const struct view *view = views; view < views + VIEWS; view++) {
        bool is_current = is_current_tab(screen, view);
        g_autofree char *label = tab_label(screen, view, squeeze);
        int x = pen.x;
        if (!view_has_tab(view, screen))
            continue;
        pen_print(&pen, is_current ? STYLE_BRAND : STYLE_ACCENT, " %c", view->hotkey);
        pen_text(&pen, is_current ? STYLE_BRAND : STYLE_PLAIN, label);
        screen_add_hotspot(screen, &pen, x, show_view, view);
    }
}

static void show_notes(struct screen *screen, const void *unused G_GNUC_UNUSED)
{
    overlay_open(screen, OVERLAY_NOTES);
}

static void draw_notes(struct screen *screen, struct pen *line)
{
    const GArray *notes = screen->snapshot->notes;
    if (!notes->len)
        return;
    g_autoptr(GString) briefs = g_string_new(NULL);
    for (size_t i = notes->len; i-- > 0;)
        g_string_append_printf(briefs, briefs->len ? ", %s" : "%s",
                               notes_at(notes, i)->brief->chars);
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
        unit ? g_strconcat("change in ", comparison_unit_name(unit), NULL)
             : g_strdup(query->baseline.is_a_range ? "no baseline yet" : "no baseline by id");
    draw_badge(&pen, screen->snapshot->ending && !screen->snapshot->source->is_recorded,
               STYLE_ALERT, "exited");
    bool can_compare = query->shape == SHAPE_ROWS || query->shape == SHAPE_TREE;
    draw_badge(&pen, query->baseline.to && can_compare, STYLE_TITLES, comparison);
    draw_badge(&pen, query->end, STYLE_ALERT, "paused");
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
}

/* On a short screen the rows matter most, so the header sheds its lines. */
void header_draw(struct screen *screen, struct area *area)
{
    int height = area->height;
    draw_title(screen, area_line(area_take(area, height >= 4), 0));
    if (height >= 14) {
        draw_meters(screen->snapshot, area);
        timeline_draw(screen, area_line(area_take(area, 1), 0));
    }
    area_take(area, height >= 36);
    draw_tabs(screen, area_line(area_take(area, height >= 8), 0));
    draw_breadcrumb(screen, area_line(area_take(area, height >= 6), 0));
}
