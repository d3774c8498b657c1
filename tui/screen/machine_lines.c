#include "tui/screen/machine_lines.h"

#include "engine/host/cpu_map.h"
#include "tui/screen/charts.h"
#include "tui/table/quantities.h"

enum { NARROWEST_METER = 17, USUAL_PER_LINE = 4, NARROWEST_BAR = 5, WIDEST_BAR = 24 };
enum { SHARE_WIDTH = 12 /* of " kernel 100%" */, MUCH_STOLEN = 5 /* percent */ };

/* A file may have the loads of its CPUs, and nothing else about the machine. */
static struct load whole_load(const struct snapshot *snapshot)
{
    const uint64_t *figures = snapshot->machine.figures;
    struct load all = {.user = figures[MACHINE_USER],
                       .kernel = figures[MACHINE_KERNEL],
                       .idle = figures[MACHINE_IDLE] + figures[MACHINE_IO_WAIT],
                       .stolen = figures[MACHINE_STOLEN]};
    if (!load_total(&all))
        for (size_t cpu = 0; cpu < snapshot->last_load_count; cpu++)
            load_add(&all, &snapshot->last_loads[cpu]);
    return all;
}

static bool is_much_stolen(const struct load *all)
{
    return percent_of(all->stolen, load_total(all)) >= MUCH_STOLEN;
}

static void draw_share(struct pen *pen, const char *label, enum style style, double percent)
{
    pen_print(pen, STYLE_DIM, "  %s ", label);
    pen_left(pen, style, show_whole_percent(percent).chars, 4);
    pen->x--;
}

static void draw_shares(struct pen pen, const struct load *all)
{
    draw_share(&pen, "user", STYLE_USER, percent_of(all->user, load_total(all)));
    draw_share(&pen, "kernel", STYLE_KERNEL, percent_of(all->kernel, load_total(all)));
    if (is_much_stolen(all))
        draw_share(&pen, "stolen", STYLE_HOT, percent_of(all->stolen, load_total(all)));
}

static void draw_meter(struct pen *pen, size_t cpu, const struct load *load, int digits, int width)
{
    double percent = 100 * load_busy_share(load);
    pen_right(pen, STYLE_DIM, show_integer((double)cpu).chars, digits);
    pen->x++;
    chart_load(pen, load, width - digits - 8);
    pen_right(pen, percent >= 90 ? STYLE_BOLD : STYLE_PLAIN, show_whole_percent(percent).chars, 5);
    pen->x += 2;
}

/* One column for each CPU or, where there are too many, for the busiest of each few. */
static void draw_sparks(const struct snapshot *snapshot, const uint16_t cpus[], int count,
                        struct area *area, int most_lines)
{
    g_autofree char *label = g_strdup_printf("%d CPUs ", count);
    int room = MAX(1, area->width - text_width(label)),
        group = (count + room * most_lines - 1) / (room * most_lines),
        columns = (count + group - 1) / group, lines = (columns + room - 1) / room;
    for (int i = 0; i < count;) {
        struct pen pen = area_line(area_take(area, 1), 0);
        pen_left(&pen, STYLE_DIM, i ? "" : label, text_width(label));
        for (int column = 0; column < (columns + lines - 1) / lines && i < count; column++) {
            double busiest = 0;
            for (int end = MIN(count, i + group); i < end; i++)
                busiest = MAX(busiest, load_busy_share(&snapshot->last_loads[cpus[i]]));
            chart_spark(&pen, busiest >= 0.9 ? STYLE_HOT : STYLE_USER, busiest);
        }
    }
}

/* The sums stand at the right, unless a few meters need their room and tell the same. */
static void draw_cpus(const struct snapshot *snapshot, const uint16_t cpus[], int count,
                      struct area *area, int most_lines)
{
    struct load all = whole_load(snapshot);
    int shares = SHARE_WIDTH * (2 + is_much_stolen(&all));
    int most_meters = most_lines * ((area->width - shares + 2) / NARROWEST_METER);
    bool meters_need_room = count > most_meters && count <= (area->width + 1) / NARROWEST_METER;
    if (!meters_need_room || is_much_stolen(&all)) {
        struct pen line = area_line(*area, 0);
        draw_shares(pen_take_end(&line, shares), &all);
        area->width = pen_room(&line);
        if (count > most_meters) {
            draw_sparks(snapshot, cpus, count, area, most_lines);
            return;
        }
    } else {
        area->width--;
    }
    int most_per_line = (area->width + 2) / NARROWEST_METER;
    int per_line =
        MAX(MIN(MIN(count, USUAL_PER_LINE), most_per_line), (count + most_lines - 1) / most_lines);
    int digits = text_width(show_integer(cpus[count - 1]).chars);
    for (int i = 0; i < count;) {
        struct pen pen = area_line(area_take(area, 1), 0);
        for (int end = MIN(count, i + per_line); i < end; i++)
            draw_meter(&pen, cpus[i], &snapshot->last_loads[cpus[i]], digits,
                       (area->width + 2) / per_line);
    }
}

/* A label and a value, with a bar between them where there is room. */
struct gauge {
    const char *label;
    struct number_text value;
    int width;    /* that is kept for the value, so that the others stand still */
    double level; /* from 0 to 1; negative for no bar */
    enum style style;
};

static struct gauge memory_gauge(const char *label, uint64_t used, uint64_t size)
{
    const char *unit = "MGT";
    double scale = 0x1p20;
    for (; (double)size >= 999.5 * scale && unit[1]; unit++)
        scale *= 1024;
    struct gauge gauge = {.label = label, .level = percent_of(used, size) / 100};
    int decimals = (double)size < 99.95 * scale;
    g_snprintf(gauge.value.chars, sizeof gauge.value.chars, "%.*f/%.*f%c", decimals,
               (double)used / scale, decimals, (double)size / scale, *unit);
    gauge.style = gauge.level >= 0.9 ? STYLE_HOT : STYLE_PLAIN;
    return gauge;
}

static struct gauge load_gauge(const uint64_t *figures, bool is_wide)
{
    struct gauge gauge = {.label = "load", .level = -1, .style = STYLE_PLAIN};
    g_snprintf(gauge.value.chars, sizeof gauge.value.chars, "%.2f %.2f %.2f",
               (double)figures[MACHINE_LOAD_1] / 100, (double)figures[MACHINE_LOAD_5] / 100,
               (double)figures[MACHINE_LOAD_15] / 100);
    if (!is_wide)
        *strchrnul(gauge.value.chars, ' ') = '\0';
    return gauge;
}

static struct gauge stall_gauge(const char *label, uint64_t part, uint64_t whole)
{
    double percent = MIN(percent_of(part, whole), 100);
    return (struct gauge){.label = label,
                          .value = show_whole_percent(percent),
                          .width = 3,
                          .level = percent / 100,
                          .style = percent >= 20 ? heat_style(percent) : STYLE_PLAIN};
}

enum { MOST_GAUGES = 7 };

static size_t list_gauges(const struct snapshot *snapshot, bool is_wide,
                          struct gauge gauges[MOST_GAUGES])
{
    const uint64_t *figures = snapshot->machine.figures;
    struct load all = whole_load(snapshot);
    uint64_t time = figures[MACHINE_PRESSURE_TIME];
    size_t count = 0;
    gauges[count++] = memory_gauge("mem", figures[MACHINE_MEMORY_USED], figures[MACHINE_MEMORY]);
    if (is_wide && figures[MACHINE_SWAP])
        gauges[count++] = memory_gauge("swap", figures[MACHINE_SWAP_USED], figures[MACHINE_SWAP]);
    gauges[count++] = load_gauge(figures, is_wide || !time);
    gauges[count++] = stall_gauge("iowait", figures[MACHINE_IO_WAIT], load_total(&all));
    if (time) {
        gauges[count++] = stall_gauge("pressure: cpu", figures[MACHINE_CPU_PRESSURE], time);
        gauges[count++] = stall_gauge("mem", figures[MACHINE_MEMORY_PRESSURE], time);
        gauges[count++] = stall_gauge("io", figures[MACHINE_IO_PRESSURE], time);
    }
    return count;
}

static void draw_gauges(const struct snapshot *snapshot, struct pen pen)
{
    enum { WIDE = 105 };
    struct gauge gauges[MOST_GAUGES];
    size_t count = list_gauges(snapshot, pen_room(&pen) >= WIDE, gauges);
    int spare = pen_room(&pen), bars = 0;
    for (struct gauge *gauge = gauges; gauge < gauges + count; gauge++) {
        gauge->width = MAX(gauge->width, text_width(gauge->value.chars));
        spare -= text_width(gauge->label) + 1 + gauge->width + (gauge > gauges);
        bars += gauge->level >= 0;
    }
    int gaps = (int)count - 1, bar = MIN((spare - 2 * gaps) / MAX(bars, 1) - 1, WIDEST_BAR);
    for (const struct gauge *gauge = gauges; gauge < gauges + count; gauge++) {
        pen_print(&pen, STYLE_DIM, "%s ", gauge->label);
        if (bar >= NARROWEST_BAR && gauge->level >= 0) {
            int filled = (int)lround(MIN(gauge->level, 1) * bar);
            pen_repeat(&pen, gauge->style == STYLE_PLAIN ? STYLE_TREND : gauge->style, "■", filled);
            pen_repeat(&pen, STYLE_DIM, "·", bar - filled);
            pen.x++;
        }
        pen_left(&pen, gauge->style, gauge->value.chars, gauge->width);
        pen.x += bar >= NARROWEST_BAR ? 3 : 1 + (gauge - gauges < spare - 1);
    }
}

void machine_lines_draw(const struct snapshot *snapshot, struct area *area)
{
    enum { LOWEST_FOR_GAUGES = 16 };
    uint16_t cpus[MAX_CPUS];
    int count = 0;
    for (size_t cpu = 0; cpu < MIN(snapshot->last_load_count, MAX_CPUS); cpu++)
        if (load_total(&snapshot->last_loads[cpu]))
            cpus[count++] = (uint16_t)cpu;
    if (!count || area->width <= OWNER_WIDTH)
        return;
    struct pen owner = area_line(*area, 0);
    pen_text(&owner, STYLE_ACCENT, " machine");
    struct area beside = {area->y, area->x + OWNER_WIDTH, area->height, area->width - OWNER_WIDTH};
    draw_cpus(snapshot, cpus, count, &beside, MAX(1, (area->height - 14) / 6));
    beside.width = area->width - OWNER_WIDTH;
    if (snapshot->machine.figures[MACHINE_MEMORY] && area->height >= LOWEST_FOR_GAUGES)
        draw_gauges(snapshot, area_line(area_take(&beside, 1), 0));
    area_take(area, beside.y - area->y);
}
