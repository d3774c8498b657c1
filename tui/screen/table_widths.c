#include "tui/screen/table_widths.h"

#include "tui/screen/canvas.h"

/* Name columns grow in steps and do not shrink, so that the table does not shift with every
 * refresh. */
enum { NAME_STEP = 4, USUAL_NAME = 16, LEAST_NAME = 6, USUAL_ID = 5 };

static int wanted_width(const struct column *column, struct listing *listing, size_t from,
                        size_t to)
{
    if (!column->key)
        return column->width ? column->width : USUAL_NAME;
    bool is_name = column->look == LOOK_NAME;
    int width = text_width(column->title) + 1;
    if (is_name)
        width = MAX(width, USUAL_NAME);
    else if (column->key->label)
        width = MAX(width, USUAL_ID);
    struct number_text room;
    for (size_t position = from; position < to; position++)
        width = MAX(width, text_width(column_text(column, listing->snapshot,
                                                  listing_row(listing, position), &room)));
    return is_name ? (width + NAME_STEP - 1) / NAME_STEP * NAME_STEP : width;
}

/* What a column needs before any that can be spared gets room. */
static int needed_width(const struct column *column)
{
    enum { NEEDED_SYMBOL = 24, NEEDED_NAME = 10 };
    if (!column->key)
        return column->width;
    if (key_is_symbol(column->key))
        return NEEDED_SYMBOL;
    return column->look == LOOK_NAME ? NEEDED_NAME : USUAL_ID;
}

static int least_width(const struct columns *columns)
{
    int width = 0;
    for (const struct column *column = columns->at; column < columns->at + columns->count; column++)
        width += COLUMN_GAP + needed_width(column);
    return width;
}

void table_drop_spare_columns(struct columns *columns, int width)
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

void table_fit_columns(const struct columns *columns, struct listing *listing, size_t from,
                       size_t to, int room, int names[MAX_KEYS], int widths[])
{
    for (size_t i = 0; i < columns->count; i++) {
        widths[i] = MIN(wanted_width(&columns->at[i], listing, from, to), canvas_area().width);
        int *widest = &names[columns->at[i].key_index];
        if (columns->at[i].look == LOOK_NAME) {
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
    if (is_elastic(&columns->at[columns->count - 1]) && room > 0)
        widths[columns->count - 1] += room - 1;
}
