#include "tui/screen/table_cells.h"

#include "tui/screen/charts.h"
#include "tui/table/command_text.h"
#include "tui/table/process_columns.h"
#include "tui/table/shorten.h"

#include <math.h>

static bool is_light(const struct snapshot *snapshot, size_t row)
{
    return figures_percent(figures_of(snapshot, row, snapshot->query.event)) < 2;
}

/* Whether a row's points differ by more than sampling alone would make them: Pearson's test, at
 * four standard deviations. Only samples of time are known to fall at random. */
static bool trend_is_clear(const struct snapshot *snapshot, size_t row)
{
    const struct measure *measure = snapshot_measure(snapshot, row, snapshot->query.event);
    if (!snapshot->source->events[snapshot->query.event].tracks_time)
        return true;
    double chi_square = 0, freedom = -1;
    for (size_t point = 0; point < TREND_POINTS; point++) {
        double expected = (double)snapshot->trend_seconds[point] / snapshot_seconds(snapshot);
        double excess =
            (double)snapshot->rows[row].trend[point] / (double)measure->weight - expected;
        if (expected > 0) {
            chi_square += (double)measure->samples * excess * excess / expected;
            freedom++;
        }
    }
    return freedom > 0 && chi_square > freedom + 4 * sqrt(2 * freedom);
}

/*
 * Only a row that moves, clearly and by a good part of its mean, gets a chart, and a light row only
 * if it had a burst. Noise would catch the eye and fill a slow link, so any other row is dotted if
 * it is not light and every point has samples, and otherwise blank.
 */
static void draw_trend(struct pen *pen, const struct snapshot *snapshot, size_t row)
{
    const double mean_level = 3.0 / 7, lowest = 1.0 / 7, least_swing = 0.4, least_peak = 0.04;
    double mean = (double)snapshot_measure(snapshot, row, snapshot->query.event)->weight /
                  snapshot_seconds(snapshot);
    double rates[TREND_POINTS], most = 0, least = mean;
    for (size_t point = 0; point < TREND_POINTS; point++) {
        rates[point] = snapshot_trend(snapshot, row, point);
        most = MAX(most, rates[point]);
        if (snapshot->trend_seconds[point] > 0)
            least = MIN(least, rates[point]);
    }
    double mean_of_all =
        (double)snapshot->totals[snapshot->query.event].weight / snapshot_seconds(snapshot);
    bool matters = !is_light(snapshot, row) || most >= least_peak * mean_of_all;
    bool moves = matters && most - least > least_swing * mean && trend_is_clear(snapshot, row);
    bool is_dotted = least > 0 && !is_light(snapshot, row);
    double top = MAX(most, mean / mean_level);
    enum style style = is_light(snapshot, row) ? STYLE_DIM : STYLE_TREND;
    for (size_t point = 0; point < TREND_POINTS; point++) {
        if (snapshot->trend_seconds[point] == 0 || (!moves && !is_dotted))
            pen_text(pen, STYLE_PLAIN, " ");
        else if (!moves)
            pen_text(pen, STYLE_DIM, "·");
        else
            chart_spark(pen, style, rates[point] > 0 ? MAX(rates[point] / top, lowest) : 0);
    }
}

/* By logarithm, or the slow calls that matter would never show. */
static void draw_histogram(struct pen *pen, const struct latency *latency)
{
    uint64_t most = 1;
    for (size_t bin = 0; bin < LATENCY_BINS; bin++)
        most = MAX(most, latency->bins[bin]);
    for (size_t bin = 0; bin < LATENCY_BINS; bin++)
        if (latency->bins[bin])
            chart_spark(pen, STYLE_TREND, log1p((double)latency->bins[bin]) / log1p((double)most));
        else
            pen_text(pen, STYLE_DIM, "·");
}

static void draw_life(struct pen *pen, const struct snapshot *snapshot, size_t row, int width)
{
    struct number_text bar = life_bar(snapshot, row, width);
    for (const char *part = bar.chars; *part; part++) {
        if (*part == LIFE_ALONE)
            pen_text(pen, STYLE_WARM, "█");
        else if (*part == LIFE_AMONG_OTHERS)
            pen_text(pen, STYLE_USER, "━");
        else
            pen_text(pen, STYLE_DIM, "·");
    }
}

static enum style text_style(const struct column *column, const struct snapshot *snapshot,
                             size_t row)
{
    if (snapshot->comparison.unit &&
        figures_change_is_clear(figures_of(snapshot, row, snapshot->query.event)) == 0)
        return STYLE_DIM;
    if (column->look == LOOK_CHANGE)
        return column_number(column, snapshot, row) > 0 ? STYLE_HOT : STYLE_ACCENT;
    if (column->look == LOOK_HEAT)
        return heat_style(column_number(column, snapshot, row));
    if (column->show == show_hundredths && column_number(column, snapshot, row) < 0.015)
        return STYLE_DIM;
    if (column->key == &fixed_keys[KEY_DSO])
        return code_style(snapshot->rows[row].kind);
    return column->key && column->key->label && column->look != LOOK_NAME ? STYLE_DIM : STYLE_PLAIN;
}

/*
 * The dots in a file's name are no scopes, and <frozen os> has no template arguments. Code without
 * a line goes by its function.
 */
static bool is_file_name(const struct key *key, const char *name, enum code_kind kind)
{
    if (!key->of_code || key_is_symbol(key))
        return false;
    const char *colon = strrchr(name, ':');
    return kind == CODE_RUNTIME || (colon && g_ascii_isdigit(colon[1]));
}

void table_draw_cell(struct pen *pen, const struct column *column, const struct snapshot *snapshot,
                     size_t row, int width)
{
    struct number_text room;
    switch (column->look) {
    case LOOK_BAR: {
        double percent = column_number(column, snapshot, row);
        chart_share(pen, percent >= 5 ? heat_style(percent) : STYLE_DIM,
                    percent >= 1 ? percent / column->bar_end : 0, width);
        break;
    }
    case LOOK_TREND:
        draw_trend(pen, snapshot, row);
        break;
    case LOOK_HISTOGRAM:
        draw_histogram(pen, figures_latency(figures_of(snapshot, row, column->event)));
        break;
    case LOOK_LIFE:
        draw_life(pen, snapshot, row, width);
        break;
    case LOOK_LOAD:
        chart_load(pen, figures_load(figures_of(snapshot, row, column->event)), width);
        break;
    case LOOK_NAME: {
        struct number_text number;
        const char *name = column_text(column, snapshot, row, &number);
        enum code_kind kind = snapshot->rows[row].kind;
        g_autofree char *shorter = NULL;
        if (column->key && is_file_name(column->key, name, kind))
            shorter = shorten_file(name, width);
        else if (column->key && column->key->of_code)
            shorter = shorten_function(name, kind, width);
        else if (column->key && column->key->field &&
                 (*name == '/' || g_str_has_prefix(name, "unix:/")))
            shorter = shorten_path(name, width);
        else if (column_is_command(column))
            shorter = shorten_command(name, width);
        pen_left(pen, text_style(column, snapshot, row), shorter ?: name, width);
        break;
    }
    default:
        pen_right(pen, text_style(column, snapshot, row), column_text(column, snapshot, row, &room),
                  width);
    }
}
