#include "tui/screen/timeline.h"

#include "tui/screen/charts.h"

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
    for (size_t i = snapshot->moment_count; i-- > 0 && snapshot->moments[i].end > from;) {
        const struct moment *moment = &snapshot->moments[i];
        uint64_t overlap = clock_span(MAX(from, moment->start), MIN(to, moment->end));
        sum += (double)moment->activity * (double)overlap / (double)(moment->end - moment->start);
    }
    return sum / (double)MAX(clock_span(from, MIN(to, snapshot->now)), 1);
}

void timeline_draw(struct screen *screen, struct pen pen)
{
    const struct snapshot *snapshot = screen->snapshot;
    bool in_cores = snapshot->source->events->tracks_time;
    draw_machine_load(snapshot, &pen);
    struct pen label = pen_take_end(&pen, 12);
    pen.x++;

    /* One column a refresh, the latest at the right. */
    uint64_t step = options_refresh(screen->run->options),
             steps = (snapshot->now + step - 1) / step;
    size_t width = (size_t)pen_room(&pen), count = MIN(width, steps);
    double *levels = g_new0(double, count + 1);
    double top = in_cores ? 1 : 1e-12;
    for (size_t i = 0; i < count; i++) {
        uint64_t from = (steps - count + i) * step;
        levels[i] = level_between(snapshot, from, from + step);
        top = MAX(top, levels[i]);
    }
    pen_repeat(&pen, STYLE_DIM, "·", (int)(width - count));
    for (size_t i = 0; i < count; i++) {
        uint64_t from = (steps - count + i) * step;
        bool in_window = from + step > snapshot->from && from < snapshot->to;
        chart_spark(&pen, in_window ? STYLE_TREND : STYLE_DIM, levels[i] / top);
    }
    g_free(levels);
    double level = level_between(snapshot, snapshot->from, snapshot->to);
    pen_right(&label, STYLE_BOLD,
              (in_cores ? show_hundredths(level) : show_scaled(level * 1e9)).chars, 6);
    pen_text(&label, STYLE_DIM, in_cores ? " cores" : "/s");
}
