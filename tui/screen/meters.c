#include "tui/screen/meters.h"

#include "engine/host/cpu_map.h"
#include "tui/screen/charts.h"
#include "tui/table/quantities.h"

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

void meters_draw(const struct snapshot *snapshot, struct area *area)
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
