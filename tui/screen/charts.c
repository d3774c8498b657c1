#include "tui/screen/charts.h"

#include <math.h>

#include "engine/model/code.h"
#include "engine/model/tally.h"

enum style heat_style(double percent)
{
    if (percent >= 20)
        return STYLE_HOT;
    if (percent >= 5)
        return STYLE_WARM;
    /* All that is shown as 0.5% looks the same. */
    return percent >= 0.45 ? STYLE_PLAIN : STYLE_DIM;
}

enum style code_style(unsigned code_kind)
{
    static const enum style styles[] = {[CODE_USER] = STYLE_USER,
                                        [CODE_KERNEL] = STYLE_KERNEL,
                                        [CODE_JIT] = STYLE_JIT,
                                        [CODE_UNKNOWN] = STYLE_DIM,
                                        [CODE_RUNTIME] = STYLE_RUNTIME};
    return styles[code_kind];
}

static int scale(double level, int steps)
{
    return (int)lround(CLAMP(level, 0, 1) * steps);
}

void chart_spark(struct pen *pen, enum style style, double level)
{
    static const char *const heights[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    pen_repeat(pen, level > 0 || style == STYLE_SELECTED ? style : STYLE_DIM,
               heights[scale(level, 7)], 1);
}

void chart_bar(struct pen *pen, enum style style, double level, int width)
{
    int filled = scale(level, width);
    pen_repeat(pen, style, "■", filled);
    pen_repeat(pen, STYLE_DIM, filled ? "·" : " ", width - filled);
}

void chart_share(struct pen *pen, enum style style, double level, int width)
{
    int halves = scale(level, 2 * width);
    pen_repeat(pen, style, "━", halves / 2);
    pen_repeat(pen, style, "╸", halves % 2);
    pen_space(pen, width - (halves + 1) / 2);
}

double load_busy_share(const struct load *load)
{
    return (double)(load->user + load->kernel) / (double)MAX(load_total(load), 1);
}

void chart_load(struct pen *pen, const struct load *load, int width)
{
    int user = scale((double)load->user / (double)MAX(load_total(load), 1), width);
    int busy = scale(load_busy_share(load), width);
    pen_repeat(pen, STYLE_USER, "■", user);
    pen_repeat(pen, STYLE_KERNEL, "━", busy - user);
    pen_repeat(pen, STYLE_DIM, "·", width - busy);
}
