#include "tui/screen/timeline.h"

#include "engine/base/wall_time.h"
#include "tui/screen/charts.h"
#include "tui/screen/machine_lines.h"
#include "tui/screen/rewind.h"
#include "tui/table/quantities.h"

enum { TIME_WIDTH = 9 /* "14:03:10" and a space */, LEVEL_WIDTH = 13 };

/* Activity per nanosecond between two times. */
static double level_between(const struct snapshot *snapshot, uint64_t from, uint64_t to)
{
    double sum = 0;
    for (size_t i = snapshot->timeline_count; i-- > 0 && snapshot->timeline[i].end > from;) {
        const struct timeline_slice *slice = &snapshot->timeline[i];
        uint64_t overlap = clock_span(MAX(from, slice->start), MIN(to, slice->end));
        sum += (double)slice->activity * (double)overlap / (double)(slice->end - slice->start);
    }
    return sum / (double)MAX(clock_span(from, MIN(to, snapshot->now)), 1);
}

/* The time at which a column's step starts. */
static uint64_t column_time(const struct timeline_scale *scale, int column)
{
    return (uint64_t)(column / scale->repeat) * scale->step;
}

static int time_column(const struct timeline_scale *scale, uint64_t time)
{
    return (int)((double)time / (double)scale->step * scale->repeat);
}

/*
 * The whole history fits. While it grows, a column is a refresh, or 2, 4, 8 of them, so that what
 * is drawn stays where it is. Once it has ended, it is stretched to fill the room.
 */
static struct timeline_scale choose_scale(const struct screen *screen, struct area chart)
{
    const struct snapshot *snapshot = screen->snapshot;
    uint64_t refresh = options_refresh(screen->run->options), step = refresh,
             room = (uint64_t)chart.width;
    if (snapshot->ending)
        step *= snapshot->now / refresh / room + 1;
    while (snapshot->now / room > step || snapshot->now > step * room)
        step *= 2;
    int steps = (int)((snapshot->now + step - 1) / step);
    int repeat = snapshot->ending ? chart.width / MAX(steps, 1) : 1;
    return (struct timeline_scale){.y = chart.y,
                                   .x = chart.x,
                                   .height = chart.height,
                                   .width = steps * repeat,
                                   .step = step,
                                   .repeat = repeat};
}

static enum style step_style(const struct snapshot *snapshot, uint64_t from, uint64_t to)
{
    const struct baseline *baseline = &snapshot->query.baseline;
    if (to > snapshot->from && from < snapshot->to)
        return snapshot->query.end ? STYLE_SELECTED : STYLE_TREND;
    return baseline->is_a_range && to > baseline->from && from < baseline->to ? STYLE_WARM
                                                                              : STYLE_DIM;
}

/* Returns the highest level. */
static double draw_columns(const struct snapshot *snapshot, const struct timeline_scale *scale,
                           struct area chart)
{
    double *levels = g_new0(double, (size_t)scale->width + 1);
    double peak = 0;
    for (int i = 0; i < scale->width; i++) {
        levels[i] =
            level_between(snapshot, column_time(scale, i), column_time(scale, i) + scale->step);
        peak = MAX(peak, levels[i]);
    }
    double top = MAX(peak, snapshot->source->events->tracks_time ? 1 : 1e-12);
    for (int line = 0; line < chart.height; line++) {
        struct pen pen = area_line(chart, line);
        int lines_below = chart.height - 1 - line;
        for (int i = 0; i < scale->width; i++) {
            uint64_t from = column_time(scale, i);
            enum style style = step_style(snapshot, from, from + scale->step);
            double level = levels[i] / top * chart.height - lines_below;
            /* Reversed colours would turn a tall chart upside down; its axis marks the range. */
            if (chart.height > 1 && style == STYLE_SELECTED)
                style = STYLE_ACCENT;
            if (level > 0.05 || !lines_below)
                chart_spark(&pen, style, level);
            else
                pen.x++;
        }
        if (!lines_below)
            pen_repeat(&pen, STYLE_DIM, "·", pen_room(&pen));
    }
    g_free(levels);
    return peak;
}

/* By the clock, if the profile knows it, and else from its start. */
static struct number_text show_moment(const struct snapshot *snapshot, uint64_t time)
{
    uint64_t start = snapshot->source->wall_start;
    struct number_text shown = time ? show_span((double)time) : show_integer(0);
    if (start)
        g_strlcpy(shown.chars, show_time_of_day(start + time, 0).chars, sizeof shown.chars);
    return shown;
}

/* Marks round times, as many as there is room for, and underlines a range that was chosen. */
static void draw_axis(const struct snapshot *snapshot, const struct timeline_scale *scale,
                      struct pen pen)
{
    static const uint64_t round_seconds[] = {1,   2,   5,   10,   15,   30,   60,   120,
                                             300, 600, 900, 1800, 3600, 7200, 21600};
    uint64_t every = SECOND;
    for (size_t i = 0; time_column(scale, every) < TIME_WIDTH + 5 && every < FOREVER / 2; i++)
        every = i < G_N_ELEMENTS(round_seconds) ? round_seconds[i] * SECOND : 2 * every;
    uint64_t start = snapshot->source->wall_start;
    uint64_t local_start = start ? start + (uint64_t)zone_offset(start) * SECOND : 0;
    uint64_t next = (every - local_start % every) % every;
    g_autofree char *label = NULL;
    /* The start has a label too, unless a round time is in its way. */
    if (time_column(scale, next) > TIME_WIDTH)
        label = g_strconcat("└", show_moment(snapshot, 0).chars, NULL);
    const char *rest = label ?: "";
    for (int i = 0; i < scale->width || *rest; i++) {
        if (next < snapshot->now && time_column(scale, next) <= i && pen_room(&pen) >= TIME_WIDTH) {
            g_free(label);
            rest = label = g_strconcat("└", show_moment(snapshot, next).chars, NULL);
            next += every;
        }
        uint64_t from = column_time(scale, i);
        bool is_chosen = step_style(snapshot, from, from + scale->step) == STYLE_SELECTED;
        const char *blank = is_chosen ? "━" : " ";
        pen_repeat(&pen, is_chosen ? STYLE_SELECTED : STYLE_DIM, *rest ? rest : blank, 1);
        rest = *rest ? g_utf8_next_char(rest) : rest;
    }
}

/* The mark stands at the spike's start, and on a tall chart the condition before it. */
static void draw_trigger(const struct spike *spike, const struct timeline_scale *scale,
                         struct area chart)
{
    struct pen pen = area_line(chart, 0);
    if (!*spike->condition || spike->from >= column_time(scale, scale->width))
        return;
    int column = MAX(0, time_column(scale, spike->from) - 1);
    g_autofree char *words = g_strdup_printf("trigger %s ", spike->condition);
    bool has_words = chart.height > 1 && text_width(words) <= column;
    pen.x += column - (has_words ? text_width(words) : 0);
    pen_print(&pen, STYLE_HOT, "%s►", has_words ? words : "");
}

static void draw_level(const struct snapshot *snapshot, struct pen pen, enum style style,
                       double level, const char *word)
{
    bool in_cores = snapshot->source->events->tracks_time;
    pen_right(&pen, style, (in_cores ? show_hundredths(level) : show_scaled(level * 1e9)).chars, 7);
    pen_text(&pen, STYLE_DIM, word ?: (in_cores ? " cores" : "/s"));
}

void timeline_draw(struct screen *screen, struct area area)
{
    const struct snapshot *snapshot = screen->snapshot;
    struct pen pen = area_line(area, 0);
    if (snapshot->source->is_recorded && !snapshot->ending) {
        int percent = atomic_load(&snapshot->source->percent_read);
        pen_print(&pen, STYLE_WARM, " reading %3d%% ", percent);
        chart_bar(&pen, STYLE_TREND, percent / 100.0, pen_room(&pen) - 1);
        return;
    }
    pen_left(&pen, STYLE_ACCENT, " target", OWNER_WIDTH);
    struct pen level = pen_take_end(&pen, LEVEL_WIDTH + 1);
    draw_level(snapshot, level, STYLE_BOLD, level_between(snapshot, snapshot->from, snapshot->to),
               NULL);
    bool is_tall = area.height > 1, has_times = !snapshot->source->is_timeless;
    bool has_ends = has_times && !is_tall && pen_room(&pen) >= 4 * TIME_WIDTH;
    if (has_ends)
        pen_print(&pen, STYLE_DIM, "%s ", show_moment(snapshot, 0).chars);
    struct area chart = {.y = area.y,
                         .x = pen.x,
                         .height = area.height - is_tall,
                         .width = pen_room(&pen) - (has_ends ? TIME_WIDTH : 0)};
    if (chart.width < 1)
        return;
    screen->timeline = choose_scale(screen, chart);
    double peak = draw_columns(snapshot, &screen->timeline, chart);
    draw_trigger(&snapshot->source->spike, &screen->timeline, chart);
    if (has_ends) {
        pen.x += screen->timeline.width;
        pen_print(&pen, STYLE_DIM, " %s", show_moment(snapshot, snapshot->now).chars);
        pen_space(&pen, 1);
        pen_repeat(&pen, STYLE_DIM, "·", pen_room(&pen));
    }
    if (is_tall && has_times) {
        level.y++;
        draw_level(snapshot, level, STYLE_PLAIN, peak, " peak");
        draw_axis(
            snapshot, &screen->timeline,
            (struct pen){.y = chart.y + chart.height, .x = chart.x, .end = area.x + area.width});
    }
}

static void show_columns(struct screen *screen, int one, int other)
{
    const struct timeline_scale *scale = &screen->timeline;
    int first = CLAMP(MIN(one, other) - scale->x, 0, scale->width - 1),
        last = CLAMP(MAX(one, other) - scale->x, 0, scale->width - 1);
    rewind_to(screen, column_time(scale, first), column_time(scale, last) + scale->step);
}

bool timeline_press(struct screen *screen, int y, int x)
{
    const struct timeline_scale *scale = &screen->timeline;
    bool is_inside = y >= scale->y && y < scale->y + scale->height && x >= scale->x &&
                     x < scale->x + scale->width;
    screen->dragged_from = is_inside ? x + 1 : 0;
    if (screen->dragged_from)
        show_columns(screen, x, x);
    return screen->dragged_from;
}

void timeline_release(struct screen *screen, int x)
{
    if (screen->dragged_from && screen->timeline.width && x != screen->dragged_from - 1)
        show_columns(screen, screen->dragged_from - 1, x);
    screen->dragged_from = 0;
}
