#include "tui/screen/table_style.h"

#include <math.h>

#include "tui/screen/charts.h"
#include "tui/table/shorten.h"

/* Name columns grow in steps and do not shrink, so that the table does not shift with every
 * refresh. */
enum { NAME_STEP = 4, USUAL_NAME = 16, LEAST_NAME = 6, USUAL_ID = 5 };

static int wanted_width(const struct column *column, struct listing *listing, size_t from,
                        size_t to)
{
    if (!column->key)
        return column->width ? column->width : USUAL_NAME;
    bool is_name = column->look == LOOK_NAME;
    int width = MAX(text_width(column->title) + 1, is_name              ? USUAL_NAME
                                                   : column->key->label ? USUAL_ID
                                                                        : 0);
    struct shown room;
    for (size_t position = from; position < to; position++)
        width = MAX(width, text_width(column_text(column, listing->snapshot,
                                                  listing_row(listing, position), &room)));
    return is_name ? (width + NAME_STEP - 1) / NAME_STEP * NAME_STEP : width;
}

static int least_width(const struct columns *columns)
{
    int width = 0;
    for (const struct column *column = columns->at; column < columns->at + columns->count; column++)
        width += COLUMN_GAP + (!column->key                 ? column->width
                               : key_is_symbol(column->key) ? 24
                               : column->look == LOOK_NAME  ? 10
                                                            : USUAL_ID);
    return width;
}

void cells_drop_columns(struct columns *columns, int width)
{
    for (;;) {
        struct column *spare = NULL, *end = columns->at + columns->count;
        for (struct column *column = columns->at; column < end; column++)
            if (column->needs_room && (!spare || column->needs_room >= spare->needs_room))
                spare = column;
        if (!spare || (spare->needs_room <= width && least_width(columns) <= width))
            return;
        memmove(spare, spare + 1, (size_t)(end - spare - 1) * sizeof *spare);
        columns->count--;
    }
}

static bool is_elastic(const struct column *column)
{
    return column->look == LOOK_NAME || column->look == LOOK_LOAD;
}

/* The symbol is what people read, so it gives way last. */
static int *widest_elastic(const struct columns *columns, int widths[])
{
    int *widest = NULL, most = 0;
    for (size_t i = 0; i < columns->count; i++) {
        int claim = key_is_symbol(columns->at[i].key) ? widths[i] : widths[i] * 2;
        if (is_elastic(&columns->at[i]) && widths[i] > LEAST_NAME && claim > most) {
            widest = &widths[i];
            most = claim;
        }
    }
    return widest;
}

void cells_fit(const struct columns *columns, struct listing *listing, size_t from, size_t to,
               int room, int names[MAX_KEYS], int widths[])
{
    for (size_t i = 0; i < columns->count; i++) {
        widths[i] = MIN(wanted_width(&columns->at[i], listing, from, to), canvas_area().width);
        int *widest = &names[columns->at[i].key_index];
        if (columns->at[i].look == LOOK_NAME)
            widths[i] = *widest = MAX(*widest, widths[i]);
        room -= widths[i] + (i ? COLUMN_GAP : 0);
    }
    for (int *widest; room < 0 && (widest = widest_elastic(columns, widths)); room++)
        --*widest;
    if (is_elastic(&columns->at[columns->count - 1]) && room > 0)
        widths[columns->count - 1] += room - 1;
}

/* Whether a row's points differ by more than sampling alone would make them: Pearson's test, at
 * four standard deviations. Only samples of time are known to fall at random. */
static bool trend_is_clear(const struct snapshot *snapshot, size_t row)
{
    const struct measure *measure = snapshot_measure(snapshot, row, snapshot->query.event);
    if (!snapshot->source->events[snapshot->query.event].tracks_time || !measure->weight)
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
 * A steady row stands at half height, so that both a burst and a lull show, and only a point
 * without samples is at the bottom. Noise is not drawn, since its flicker would say nothing and
 * fill a slow link: such a row is level if every point has samples, and otherwise blank.
 */
static void draw_trend(struct pen *pen, const struct snapshot *snapshot, size_t row)
{
    const double steady = 3.0 / 7, lowest = 1.0 / 7;
    double mean = (double)snapshot_measure(snapshot, row, snapshot->query.event)->weight /
                  snapshot_seconds(snapshot);
    double rates[TREND_POINTS], top = mean / steady;
    bool is_clear = trend_is_clear(snapshot, row), has_gap = false;
    for (size_t point = 0; point < TREND_POINTS; point++) {
        rates[point] = snapshot_trend(snapshot, row, point);
        top = MAX(top, rates[point]);
        has_gap |= snapshot->trend_seconds[point] > 0 && rates[point] == 0;
    }
    for (size_t point = 0; point < TREND_POINTS; point++) {
        if (snapshot->trend_seconds[point] == 0 || (!is_clear && has_gap))
            pen_text(pen, STYLE_PLAIN, " ");
        else if (!is_clear)
            chart_spark(pen, STYLE_TREND, steady);
        else
            chart_spark(pen, STYLE_TREND, rates[point] > 0 ? MAX(rates[point] / top, lowest) : 0);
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

void cell_draw(struct pen *pen, const struct column *column, const struct snapshot *snapshot,
               size_t row, int width)
{
    struct shown room;
    switch (column->look) {
    case LOOK_BAR: {
        double percent = column_number(column, snapshot, row);
        chart_bar(pen, percent >= 5 ? heat_style(percent) : STYLE_USER, percent / 100, width);
        break;
    }
    case LOOK_TREND:
        draw_trend(pen, snapshot, row);
        break;
    case LOOK_HISTOGRAM:
        draw_histogram(pen, figures_latency(figures_of(snapshot, row, column->event)));
        break;
    case LOOK_LOAD:
        chart_load(pen, figures_load(figures_of(snapshot, row, column->event)), width);
        break;
    case LOOK_NAME: {
        const char *name = column_name(column, snapshot, row);
        g_autofree char *shorter = column->key->of_code ? shorten_symbol(name, width) : NULL;
        pen_left(pen, text_style(column, snapshot, row), shorter ?: name, width);
        break;
    }
    default:
        pen_right(pen, text_style(column, snapshot, row), column_text(column, snapshot, row, &room),
                  width);
    }
}
