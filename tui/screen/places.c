#include "tui/screen/places.h"

#include <inttypes.h>

#include "engine/model/fields.h"
#include "tui/screen/asked.h"
#include "tui/screen/enter.h"
#include "tui/screen/fields.h"

/* A field that -s did not name is kept only from when it is first shown. */
void place_choose_field(struct screen *screen, const struct key *key)
{
    if (key != screen->field) {
        bool is_kept = query_key_index(&screen->run->first_query.query, key) >= 0 ||
                       key->field->places[screen->query.event].is_derived;
        screen->field = key;
        screen->field_since = is_kept ? 0 : screen->snapshot->now;
    }
    screen_say(screen, "By %s%s. Press f again for the next field.", key->name,
               screen->field_since ? ", from now" : "");
}

void place_show(struct screen *screen, const struct view *view)
{
    /* A place that narrows nothing is about one function or call, which means nothing elsewhere. */
    while (screen->depth > asked_depth(screen) &&
           screen_place(screen)->filter_count == screen_place(screen)[-1].filter_count)
        text_unref(screen->places[screen->depth--].crumb);
    struct place *place = screen_place(screen);
    const struct key *next =
        view == &views[VIEW_FIELDS] ? fields_next_key(screen, screen->field) : NULL;
    if (next && (place->view == view || !screen->field))
        place_choose_field(screen, next);
    if (place->view == view && view == &views[VIEW_IO])
        view = &views[VIEW_SYSCALLS];
    if (place->view != view)
        *place = (struct place){.view = view,
                                .crumb = place->crumb,
                                .waiter = place->waiter,
                                .filter_count = place->filter_count,
                                .reversed = view == &views[VIEW_TREE] &&
                                            screen->run->options->call_graph.from_callees};
    screen_ask(screen);
}

struct place *place_push(struct screen *screen, const struct view *view, struct text *crumb)
{
    if (screen->depth + 1 == MAX_PLACES) {
        text_unref(crumb);
        screen_say(screen, "This is as deep as it goes; Esc goes back.");
        return NULL;
    }
    size_t filter_count = screen_place(screen)->filter_count;
    screen->places[++screen->depth] =
        (struct place){.view = view, .crumb = crumb, .filter_count = filter_count};
    return screen_place(screen);
}

static size_t depth_of_filter(const struct screen *screen, size_t filter)
{
    size_t depth = 0;
    while (screen->places[depth].filter_count <= filter)
        depth++;
    return depth;
}

size_t place_zoomed_on(const struct screen *screen, const struct key *key)
{
    for (size_t i = MAX(screen->places[0].filter_count, asked_first_filter(screen));
         i < screen->places[screen->depth].filter_count; i++)
        if (screen->query.filters[i].key == key)
            return depth_of_filter(screen, i);
    return 0;
}

static void describe(GString *crumb, const struct key *key, const struct value *value)
{
    if (crumb->len)
        g_string_append_c(crumb, ' ');
    g_string_append(crumb, value->text ? value->text->chars : key->title);
    bool is_argument = key->field && key->field->is_argument;
    if (key->field && key->field->string && value->text)
        return;
    if (is_argument && argument_is_address(value->number))
        g_string_append_printf(crumb, " 0x%" PRIx64, value->number);
    else if (key->numeric && !(key->field && key->field->is_device))
        g_string_append_printf(crumb, " %" PRId64, value->number);
}

/* A symbol says enough without its library, and a thread without its process. */
static bool is_implied(const struct key *key, const struct key *const *of, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (key == &fixed_keys[KEY_DSO] && key_is_symbol(of[i]))
            return true;
        if (key == &fixed_keys[KEY_PID] && of[i] == &fixed_keys[KEY_TID])
            return true;
        if (key == &fixed_keys[KEY_PROCESS] && of[i] == &fixed_keys[KEY_COMM])
            return true;
    }
    return false;
}

void place_zoom(struct screen *screen, const struct view *view, const struct key *const *of,
                const struct value *values, size_t count)
{
    g_autoptr(GString) crumb = g_string_new(NULL);
    size_t filter_count = screen_place(screen)->filter_count;
    for (size_t i = 0; i < count && filter_count < MAX_FILTERS; i++) {
        if (place_zoomed_on(screen, of[i]))
            continue;
        screen->query.filters[filter_count++] = (struct filter){of[i], .id = values[i].id};
        if (!is_implied(of[i], of, count))
            describe(crumb, of[i], &values[i]);
    }
    struct place *place = crumb->len ? place_push(screen, view, text_new(crumb->str)) : NULL;
    if (place) {
        place->filter_count = filter_count;
        screen_ask(screen);
    }
}

void place_return(struct screen *screen, size_t depth)
{
    while (screen->depth > depth)
        text_unref(screen->places[screen->depth--].crumb);
    screen_ask(screen);
}

static bool is_about_code(const struct screen *screen, size_t depth)
{
    const struct place *place = &screen->places[depth];
    for (size_t i = place[-1].filter_count; i < place->filter_count; i++)
        if (screen->query.filters[i].key->of_code)
            return true;
    return place->filter_count == place[-1].filter_count;
}

void place_leave_code(struct screen *screen)
{
    size_t depth = 0;
    while (depth < screen->depth && !is_about_code(screen, depth + 1))
        depth++;
    place_return(screen, depth);
}

bool place_focus(struct screen *screen, struct focus *focus)
{
    const struct pane *pane = screen_place(screen)->view->pane;
    return pane->focus && pane->focus(screen, focus);
}

bool focus_on_row(const struct snapshot *snapshot, size_t row, struct focus *focus)
{
    const struct value *values = snapshot_values(snapshot, row);
    *focus = (struct focus){.count = snapshot->query.key_count};
    for (size_t i = 0; i < focus->count; i++) {
        focus->filters[i] = (struct filter){snapshot->query.keys[i], .id = values[i].id};
        if (key_is_symbol(snapshot->query.keys[i]))
            focus->name = values[i].text;
    }
    return true;
}

void list_move(struct place *place, size_t count, long lines)
{
    place->cursor = (size_t)CLAMP((long)place->cursor + lines, 0, MAX((long)count - 1, 0));
}

void list_scroll(struct place *place, size_t count, int height)
{
    size_t lines = (size_t)MAX(height, 1);
    list_move(place, count, 0);
    place->top = MIN(MIN(place->top, place->cursor), count - MIN(count, lines));
    if (place->cursor >= place->top + lines)
        place->top = place->cursor + 1 - lines;
}

void list_click(struct screen *screen, int y, int x G_GNUC_UNUSED)
{
    struct place *place = screen_place(screen);
    long lines = (long)place->top + y - screen->body.y - (long)place->cursor;
    if (!lines && place->selected)
        enter_selected(screen);
    else
        place->view->pane->move(screen, lines);
}
