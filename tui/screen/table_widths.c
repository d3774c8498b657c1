#include "tui/screen/table_widths.h"

#include "tui/screen/canvas.h"
#include "tui/table/process_columns.h"

/* Name columns grow in steps and do not shrink, so that the table does not shift with every
 * refresh. */
enum { NAME_STEP = 4, USUAL_NAME = 16, LEAST_NAME = 6, USUAL_ID = 5 };

static int wanted_width(const struct column *column, struct listing *listing, size_t from,
                        size_t to)
{
    /* A command takes what is left, so that a long one does not squeeze the other names. */
    bool fits_its_texts = column->text && query_lists_hosts(&listing->snapshot->query);
    if ((!column->key && !fits_its_texts) || column_is_command(column))
        return column->width ? column->width : USUAL_NAME;
    bool is_name = column->look == LOOK_NAME;
    int width = text_width(column->title) + 1;
    if (is_name)
        width = MAX(width, column->width ?: USUAL_NAME);
    else if (column->key && column->key->label)
        width = MAX(width, USUAL_ID);
    struct number_text room;
    for (size_t position = from; position < to; position++)
        width = MAX(width, text_width(column_text(column, listing->snapshot,
                                                  listing_row(listing, position), &room)));
    return is_name ? (width + NAME_STEP - 1) / NAME_STEP * NAME_STEP : width;
}

static bool is_read_first(const struct key *key)
{
    return key_is_symbol(key) || key == &fixed_keys[KEY_SRCLINE] ||
           (key && g_str_equal(key->name, "object")) || (key && key->field && key->field->string);
}

/* What a column needs before any that can be spared gets room. */
static int needed_width(const struct column *column)
{
    enum {
        NEEDED_CODE = 24,
        NEEDED_NAME = 12,
        NEEDED_NUMBER = 7,
        NEEDED_ADDRESS = 18,
        NEEDED_STRING = 30
    };
    if (!column->key || column_is_command(column))
        return column->width;
    if (column->key->field && column->key->field->string)
        return column->key_index ? NEEDED_NAME : NEEDED_STRING;
    if (is_read_first(column->key))
        return column->key->field ? USUAL_NAME : NEEDED_CODE;
    if (column->look == LOOK_NAME)
        return column->key_index || column->key == &fixed_keys[KEY_DSO] ? NEEDED_NAME : USUAL_NAME;
    if (column->key->field && column->key->field->is_address)
        return NEEDED_ADDRESS;
    return column->key->label ? NEEDED_NUMBER : MAX(USUAL_ID, text_width(column->title) + 1);
}

static int least_width(const struct columns *columns)
{
    int width = 0;
    for (const struct column *column = columns->at; column < columns->at + columns->count; column++)
        width += COLUMN_GAP + needed_width(column);
    return width;
}

/* Whether the column names the process of a row that is a thread, and has a name of its own. */
static bool names_process_of_thread(const struct columns *columns, const struct column *column)
{
    if (column->key != &fixed_keys[KEY_PID] || column->look != LOOK_NAME)
        return false;
    for (const struct column *earlier = columns->at; earlier < column; earlier++)
        if (earlier->key == &fixed_keys[KEY_TID])
            return true;
    return false;
}

/*
 * Charts go first, then the figures that ask for room, the name of a thread's process, and the
 * other figures. 0 never goes.
 */
static int spare_rank(const struct columns *columns, size_t index, size_t event, const char *sort)
{
    enum { PLAIN_FIGURE = 1, PROCESS_OF_THREAD, ASKS_FOR_ROOM, CHART = 1000 };
    const struct column *column = &columns->at[index];
    bool is_of_event = column->event == event;
    if (names_process_of_thread(columns, column) && g_strcmp0(column->title, sort) != 0)
        return PROCESS_OF_THREAD;
    if (column->key || (is_of_event && sort && g_str_equal(column->title, sort)))
        return 0;
    if (column->look == LOOK_BAR || column->look == LOOK_TREND || column->look == LOOK_HISTOGRAM)
        return CHART + column->needs_room;
    bool is_default_sort = column->number == figures_percent || column->number == figures_change ||
                           column->number == figures_total_percent ||
                           column->number == figures_subtree_percent;
    if (is_default_sort && is_of_event)
        return 0;
    return column->needs_room ? ASKS_FOR_ROOM + column->needs_room : PLAIN_FIGURE;
}

static void drop_column(struct columns *columns, size_t index)
{
    columns->count--;
    memmove(&columns->at[index], &columns->at[index + 1],
            (columns->count - index) * sizeof *columns->at);
}

/* These two are of more use the wider they are. */
static void scale_to_screen(struct columns *columns, int width)
{
    enum { LEAST_COMMAND = 22, WIDEST_LIFE = 60 };
    for (struct column *column = columns->at; column < columns->at + columns->count; column++) {
        if (column->look == LOOK_LIFE)
            column->width = CLAMP(width / 4 - 7, column->width, WIDEST_LIFE);
        else if (column_is_command(column))
            column->width = MAX(LEAST_COMMAND, width * 3 / 10);
    }
}

void table_drop_spare_columns(struct columns *columns, int width, size_t event, const char *sort)
{
    scale_to_screen(columns, width);
    for (size_t i = columns->count; i-- > 0;)
        if (columns->at[i].needs_room > width && spare_rank(columns, i, event, sort))
            drop_column(columns, i);
    while (least_width(columns) > width) {
        size_t spare = 0;
        int highest = 0;
        for (size_t i = 0; i < columns->count; i++) {
            int rank = spare_rank(columns, i, event, sort);
            if (rank >= highest) {
                highest = rank;
                spare = i;
            }
        }
        if (!highest)
            return;
        drop_column(columns, spare);
    }
}

static bool is_elastic(const struct column *column)
{
    return (column->look == LOOK_NAME && column->key) || column->look == LOOK_LOAD;
}

/* The symbol and the line are what people read, so they give way last. */
static int *widest_elastic(const struct columns *columns, int widths[])
{
    int *widest = NULL, most = 0;
    for (size_t i = 0; i < columns->count; i++) {
        int claim = is_read_first(columns->at[i].key) ? widths[i] : widths[i] * 2;
        if (is_elastic(&columns->at[i]) && widths[i] > LEAST_NAME && claim > most) {
            widest = &widths[i];
            most = claim;
        }
    }
    return widest;
}

void table_fit_columns(const struct columns *columns, struct listing *listing, size_t from,
                       size_t to, int room, int names[MAX_KEYS], int widths[])
{
    for (size_t i = 0; i < columns->count; i++) {
        widths[i] = MIN(wanted_width(&columns->at[i], listing, from, to), canvas_area().width);
        int *widest = &names[columns->at[i].key_index];
        if (columns->at[i].look == LOOK_NAME && columns->at[i].key) {
            *widest = MAX(*widest, widths[i]);
            widths[i] = *widest;
        }
        room -= widths[i] + (i ? COLUMN_GAP : 0);
    }
    for (; room < 0; room++) {
        int *widest = widest_elastic(columns, widths);
        if (!widest)
            break;
        --*widest;
    }
    g_assert(columns->count > 0);
    size_t growing = columns->count - 1;
    for (size_t i = 0; i < columns->count; i++)
        if (column_is_command(&columns->at[i]))
            growing = i;
    if (is_elastic(&columns->at[growing]) && room > 0)
        widths[growing] += room - 1;
}
