#include "tui/screen/wait_columns.h"

#include "engine/query/wait_rows.h"

/* As "1.2s" or "340ms". */
static struct number_text show_brief_span(double nanoseconds)
{
    struct number_text full = show_span(nanoseconds), brief;
    char *unit;
    double number = g_ascii_strtod(full.chars, &unit);
    g_strchug(unit);
    g_snprintf(brief.chars, sizeof brief.chars, "%.*f%s", number > 0 && number < 9.95, number,
               g_str_equal(unit, "min") ? "m" : unit);
    return brief;
}

static struct number_text show_count(double count)
{
    return count < 1e5 ? show_integer(count) : show_scaled(count);
}

/* A wait is a sample where it began, which may be before the range. Each thread has had one. */
static double count_waits(struct figures figures)
{
    return MAX(figures_samples(figures),
               (double)figures.snapshot->waits->rows[figures.row].waiters.count);
}

/* The usual columns that it has, in their order here, each from some width on. */
static const struct kept {
    const char *usual_title, *title;
    int from_width;
    bool yields_to_change; /* where there is no room for both */
} kept[] = {
    {"Weight", "Time", 0, false}, {"Self", "Share", 96, true},    {"Before", NULL, 130, false},
    {"Change", NULL, 0, false},   {"Samples", "Count", 70, true}, {"p50", NULL, 135, false},
    {"p99", NULL, 60, true},      {"Max", NULL, 50, false},       {"1us 1ms  1s", NULL, 150, false},
    {"Trend", NULL, 122, false},
};

static struct column restyle(struct column column, const struct kept *entry, int width)
{
    enum { BRIEF_WIDTH = 5, SPAN_WIDTH = 7 };
    column.title = entry->title ?: column.title;
    if (column.number == figures_samples) {
        column.number = count_waits;
        column.show = show_count;
        column.width = BRIEF_WIDTH + 1;
    } else if (column.number == figures_weight || column.show == show_span) {
        column.show = width < ROOMY_WAITS ? show_brief_span : show_span;
        column.width = width < ROOMY_WAITS ? BRIEF_WIDTH : SPAN_WIDTH;
    }
    return column;
}

static bool has_room(const struct kept *entry, const struct snapshot *snapshot, int width)
{
    bool must_yield = entry->yields_to_change && snapshot->comparison.unit && width < ROOMY_WAITS;
    return !must_yield && width >= entry->from_width;
}

/* The mark of idle rows needs no column, and neither does a thread that is being followed. */
static bool is_worth_a_column(const struct key *key, const struct query *query)
{
    bool is_thread = key == query->keys[0];
    for (size_t i = 0; is_thread && i < query->filter_count; i++)
        if (query->filters[i].key == &wait_keys[WAIT_KEY_THREAD])
            return false;
    return key != &wait_keys[WAIT_KEY_IDLE];
}

void wait_columns_choose(struct columns *columns, const struct snapshot *snapshot, int width)
{
    const struct columns usual = *columns;
    const struct column *end = usual.at + usual.count;
    columns->count = 0;
    for (const struct kept *entry = kept; entry < kept + G_N_ELEMENTS(kept); entry++) {
        for (const struct column *column = usual.at; column < end; column++) {
            /* With several events, the share has the event's name. */
            const char *title = column->look == LOOK_HEAT ? "Self" : column->title;
            if (!column->key && column->event == snapshot->query.event &&
                g_str_equal(title, entry->usual_title) && has_room(entry, snapshot, width))
                columns->at[columns->count++] = restyle(*column, entry, width);
        }
    }
    for (const struct column *column = usual.at; column < end; column++)
        if (column->key && is_worth_a_column(column->key, &snapshot->query))
            columns->at[columns->count++] = *column;
}
