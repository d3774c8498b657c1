#include "tui/screen/events_pane.h"

#include "engine/base/wall_time.h"
#include "tui/screen/overlays.h"
#include "tui/screen/places.h"

/* The engine does the searching, since it holds far more events than a snapshot does. */
static void arrange(struct screen *screen)
{
    struct place *place = screen_place(screen);
    const struct snapshot *snapshot = screen->snapshot;
    if (!g_str_equal(place->search, snapshot->query.search))
        screen_ask(screen);
    place->cursor = 0;
    for (size_t row = 0; row < snapshot->row_count; row++)
        if (snapshot->rows[row].id == place->selected)
            place->cursor = row;
}

/* A line that is to be read must stand still, so moving pauses. */
static void move(struct screen *screen, long lines)
{
    struct place *place = screen_place(screen);
    if (!screen->snapshot->row_count)
        return;
    list_move(place, screen->snapshot->row_count, lines);
    place->selected = screen->snapshot->rows[place->cursor].id;
    if (!screen->query.end)
        screen_pause(screen, true);
}

static void enter(struct screen *screen)
{
    move(screen, 0);
    if (screen->snapshot->row_count)
        overlay_open(screen, OVERLAY_EVENT);
}

/* The time of day, to match against a log; seconds from the start where that is not known. */
static void draw_time(struct pen *pen, const struct source *source, uint64_t time)
{
    if (source->wall_start)
        pen_print(pen, STYLE_DIM, " %s", show_time_of_day(source->wall_start + time, 6).chars);
    else
        pen_print(pen, STYLE_DIM, "%16.6f", clock_seconds(time));
}

static void draw(struct screen *screen, struct area area)
{
    const struct snapshot *snapshot = screen->snapshot;
    struct place *place = screen_place(screen);
    struct pen pen = area_line(area_take(&area, 1), 0);
    pen_left(&pen, STYLE_TITLES, "            Time CPU     TID Thread          Event",
             pen_room(&pen));
    screen->body = area;
    list_scroll(place, snapshot->row_count, area.height);
    for (size_t row = place->top; row < MIN(snapshot->row_count, place->top + (size_t)area.height);
         row++) {
        const struct value *values = snapshot_values(snapshot, row);
        const char *name = values[EVENT_KEY_NAME].text->chars;
        const char *colon =
            g_str_has_prefix(name, "usdt:") ? strrchr(name, ':') : strchr(name, ':');
        pen = area_line(area, (int)(row - place->top));
        pen.selected = row == place->cursor;
        draw_time(&pen, snapshot->source, (uint64_t)values[EVENT_KEY_TIME].number);
        pen_print(&pen, STYLE_DIM, " %3d %7d ", (int)values[EVENT_KEY_CPU].number,
                  (int)values[EVENT_KEY_THREAD].number);
        pen_left(&pen, STYLE_PLAIN, values[EVENT_KEY_THREAD].text->chars, 15);
        pen_print(&pen, STYLE_USER, " %s ", colon && !strstr(name, "probe:") ? colon + 1 : name);
        pen_left(&pen, STYLE_PLAIN, values[EVENT_KEY_FIELDS].text->chars, pen_room(&pen));
    }
    pen = area_line(area, 1);
    pen_text(&pen, STYLE_DIM, snapshot->row_count ? "" : "  No events, among the latest, to show.");
}

const struct pane events_pane = {
    .shape = SHAPE_EVENTS,
    .arrange = arrange,
    .draw = draw,
    .move = move,
    .enter = enter,
    .click = list_click,
};
