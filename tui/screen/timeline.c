#include "tui/screen/timeline.h"

#include "tui/screen/charts.h"
#include "tui/screen/rewind.h"

static void draw_machine_load(const struct snapshot *snapshot, struct pen *line)
{
    struct load all = {0};
    for (size_t cpu = 0; cpu < snapshot->last_load_count; cpu++)
        load_add(&all, &snapshot->last_loads[cpu]);
    if (!load_total(&all))
        return;
    double scale = 100 / (double)load_total(&all);
    const struct {
        enum style style;
        double percent;
        const char *label;
    } parts[] = {
        {STYLE_ALERT, (double)all.stolen * scale, " stolen"},
        {STYLE_PLAIN, (double)all.idle * scale, " idle"},
        {STYLE_KERNEL, (double)all.kernel * scale, " kernel"},
        {STYLE_USER, (double)all.user * scale, " user"},
    };
    for (size_t i = parts[0].percent >= 5 ? 0 : 1; i < G_N_ELEMENTS(parts); i++) {
        struct pen pen = pen_take_end(line, 5 + text_width(parts[i].label));
        pen_right(&pen, parts[i].style, show_whole_percent(parts[i].percent).chars, 5);
        pen_text(&pen, STYLE_DIM, parts[i].label);
    }
}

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

void timeline_draw(struct screen *screen, struct pen pen)
{
    const struct snapshot *snapshot = screen->snapshot;
    bool in_cores = snapshot->source->events->tracks_time;
    if (snapshot->source->is_recorded && !snapshot->ending) {
        int percent = atomic_load(&snapshot->source->percent_read);
        pen_print(&pen, STYLE_WARM, " reading %3d%% ", percent);
        chart_bar(&pen, STYLE_TREND, percent / 100.0, pen_room(&pen) - 1);
        return;
    }
    draw_machine_load(snapshot, &pen);
    struct pen label = pen_take_end(&pen, 12);
    pen.x++;

    /*
     * The whole history fits, the latest at the right: a column is a refresh, or 2, 4, 8 of them.
     */
    uint64_t step = options_refresh(screen->run->options);
    while (snapshot->now > step * (uint64_t)MAX(pen_room(&pen), 1))
        step *= 2;
    uint64_t steps = (snapshot->now + step - 1) / step;
    size_t width = (size_t)pen_room(&pen), count = MIN(width, steps);
    double *levels = g_new0(double, count + 1);
    double top = in_cores ? 1 : 1e-12;
    for (size_t i = 0; i < count; i++) {
        uint64_t from = (steps - count + i) * step;
        levels[i] = level_between(snapshot, from, from + step);
        top = MAX(top, levels[i]);
    }
    pen_repeat(&pen, STYLE_DIM, "·", (int)(width - count));
    screen->timeline =
        (struct timeline_scale){.y = pen.y, .x = pen.x, .width = (int)count, .step = step};
    for (size_t i = 0; i < count; i++) {
        uint64_t from = (steps - count + i) * step;
        bool in_window = from + step > snapshot->from && from < snapshot->to;
        const struct baseline *baseline = &snapshot->query.baseline;
        bool in_baseline =
            baseline->is_a_range && from + step > baseline->from && from < baseline->to;
        enum style style = in_baseline ? STYLE_WARM : STYLE_DIM;
        if (in_window)
            style = snapshot->query.end ? STYLE_SELECTED : STYLE_TREND;
        chart_spark(&pen, style, levels[i] / top);
    }
    g_free(levels);
    double level = level_between(snapshot, snapshot->from, snapshot->to);
    pen_right(&label, STYLE_BOLD,
              (in_cores ? show_hundredths(level) : show_scaled(level * 1e9)).chars, 6);
    pen_text(&label, STYLE_DIM, in_cores ? " cores" : "/s");
}

static void show_columns(struct screen *screen, int one, int other)
{
    const struct timeline_scale *scale = &screen->timeline;
    int first = CLAMP(MIN(one, other) - scale->x, 0, scale->width - 1),
        last = CLAMP(MAX(one, other) - scale->x, 0, scale->width - 1);
    rewind_to(screen, (uint64_t)first * scale->step, (uint64_t)(last + 1) * scale->step);
}

bool timeline_press(struct screen *screen, int y, int x)
{
    const struct timeline_scale *scale = &screen->timeline;
    screen->dragged_from =
        y == scale->y && x >= scale->x && x < scale->x + scale->width ? x + 1 : 0;
    if (screen->dragged_from)
        show_columns(screen, x, x);
    return screen->dragged_from;
}

void timeline_release(struct screen *screen, int x)
{
    if (screen->dragged_from && x != screen->dragged_from - 1)
        show_columns(screen, screen->dragged_from - 1, x);
    screen->dragged_from = 0;
}
