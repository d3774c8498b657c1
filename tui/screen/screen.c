#include "tui/screen/screen.h"

#include <curses.h>

#include "engine/model/requests.h"
#include "engine/query/wait_events.h"
#include "tui/screen/asked.h"
#include "tui/screen/fields.h"
#include "tui/screen/flame_pane.h"
#include "tui/screen/footer.h"
#include "tui/screen/header.h"
#include "tui/screen/hosts_view.h"
#include "tui/screen/io_view.h"
#include "tui/screen/menu.h"
#include "tui/screen/overlays.h"
#include "tui/screen/places.h"
#include "tui/screen/rewind.h"
#include "tui/screen/side_panel.h"
#include "tui/screen/side_panel_draw.h"
#include "tui/screen/table_pane.h"
#include "tui/screen/views.h"
#include "tui/screen/waits_pane.h"

/* A refresh waits this long for names, which spares drawing it twice. */
#define NAME_PATIENCE (60 * MILLISECOND)

void screen_init(struct screen *screen, struct run *run)
{
    *screen = (struct screen){
        .run = run, .query = run->first_query.query, .show_samples = run->options->show_samples};
    screen->query.with_idle_cpus = true;
    screen->query.is_one_topic = true;
    screen->query.marks_idle = false;
    screen->asked = asked_new();
    screen->window = options_window(run->options);
    saver_init(&screen->saver, run);
    screen->inlines_in_tables = run->options->inlined;
    screen->inlines_in_trees = !run->options->not_inlined;
    screen->has_stacks = run->options->capture.stacks.mode != STACKS_NONE;
    screen->pane_states = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    screen->places[0] = (struct place){.view = view_for(&run->first_query.query),
                                       .filter_count = run->first_query.query.filter_count};
    if (!run->options->sort && source_timed_requests(run->source, 0))
        screen->places[0].view = &views[VIEW_DISKS];
    screen->first_view = screen->places[0].view;
    size_t event = screen->query.event;
    if (!run->options->sort && source_has_reasons(run->source, event))
        screen->places[0].view = &views[VIEW_WAITS];
    if (run->options->is_hierarchy)
        screen->places[0].view = &views[VIEW_HIERARCHY];
    rewind_choose_spike(screen);
    screen_ask(screen);
}

static void destroy_pane_state(void *pane, void *state, void *unused G_GNUC_UNUSED)
{
    ((const struct pane *)pane)->destroy_state(state);
}

void screen_destroy(struct screen *screen)
{
    asked_free(screen->asked);
    menu_close(screen);
    for (size_t i = 0; i <= screen->depth; i++)
        text_unref(screen->places[i].crumb);
    saver_destroy(&screen->saver);
    g_hash_table_foreach(screen->pane_states, destroy_pane_state, NULL);
    g_hash_table_unref(screen->pane_states);
    snapshot_free(screen->snapshot);
    text_unref(screen->message);
}

void *screen_pane_state(const struct screen *screen, const struct pane *pane)
{
    g_assert(pane->state_size && pane->destroy_state);
    void *state = g_hash_table_lookup(screen->pane_states, pane);
    if (!state) {
        state = g_malloc0(pane->state_size);
        g_hash_table_insert(screen->pane_states, (void *)pane, state);
    }
    return state;
}

/* Whether the place has all of a machine's processes, and not only one that was zoomed into. */
static bool has_all_processes(struct screen *screen)
{
    static const enum key_id narrowing[] = {KEY_PID, KEY_TID, KEY_PROCESS};
    for (size_t i = 0; i < G_N_ELEMENTS(narrowing); i++)
        if (place_zoomed_on(screen, &fixed_keys[narrowing[i]]))
            return false;
    return screen->snapshot && screen->snapshot->source->is_whole_machine;
}

/* Until a question's events have been added, there are no such fields. */
static void choose_request_keys(struct screen *screen, struct query *query)
{
    const struct source *source = screen->snapshot ? screen_source(screen) : screen->run->source;
    const struct event_kind *issues =
        source_timed_requests(source, source->events[query->event].topic);
    if (!issues)
        return;
    struct first_query *first = &screen->run->first_query;
    query->keys[0] = first_query_key_for(first, issues->request_fields.device);
    query->keys[1] = first_query_key_for(first, issues->request_fields.rwbs);
    query->key_count = 2;
}

/* Some views have keys that depend on the run's fields. */
static void choose_field_keys(struct screen *screen, struct query *query)
{
    const struct view *view = screen_place(screen)->view;
    if (view == &views[VIEW_FIELDS])
        query->keys[0] = screen->field;
    if (view == &views[VIEW_SYSCALLS] && fields_syscall_key(screen))
        query->keys[0] = fields_syscall_key(screen);
    if (view == &views[VIEW_CALL_SITES] && screen->object)
        query->keys[0] = screen->object;
    if (view == &views[VIEW_IO])
        io_view_choose_keys(screen, query);
    if (view == &views[VIEW_DISKS])
        choose_request_keys(screen, query);
    query->no_totals |= view == &views[VIEW_CALL_SITES];
    /* A list of system calls has no code to hide, so there the calling code joins it. */
    bool lists_syscalls =
        query->key_count == 1 && query->keys[0]->field && query->keys[0]->field->is_syscall;
    if (lists_syscalls && query->hide_kernel && view != &views[VIEW_FIELDS]) {
        query->keys[query->key_count++] = &fixed_keys[KEY_SYMBOL];
        query->no_totals = true;
    }
}

/* A tree shows the way into the kernel, unless it is narrowed to code that a table has shown. */
static void choose_callers(struct query *query)
{
    bool at_callers = query->shape != SHAPE_TREE && query->shape != SHAPE_EVENTS;
    for (size_t i = 0; i < query->filter_count; i++)
        at_callers |= query->filters[i].key->of_code && !query->filters[i].any_of;
    query->waits_at_callers = at_callers && !query->hide_user;
    query->occurrences_at_callers = at_callers && query->hide_kernel;
}

static void send_query(struct screen *screen)
{
    struct query query = screen->query;
    asked_narrow_query(screen, &query);
    choose_callers(&query);
    client_ask(screen->run->client, &query);
}

void screen_ask(struct screen *screen)
{
    asked_follow_places(screen);
    struct query *query = &screen->query;
    const struct place *place = screen_place(screen);
    bool is_tree = place->view->pane->shape == SHAPE_TREE;
    view_shape_query(place->view, &screen->run->first_query.query,
                     is_tree ? screen->inlines_in_trees : screen->inlines_in_tables, query);
    query->inverted = place->view->pane->inverts && place->reversed;
    query->ends_at_narrow_calls = flame_can_omit_narrow_calls(place);
    query->by_process = place->view->pane->inverts && has_all_processes(screen);
    query->with_ancestors = table_shows_process_tree(screen);
    query->filter_count = place->filter_count;
    query->no_totals = screen->run->first_query.query.no_totals && query->shape == SHAPE_ROWS;
    query->focus = place->focus;
    query->function = place->function;
    g_strlcpy(query->search, place->search, sizeof query->search);
    choose_field_keys(screen, query);
    hosts_shape_query(screen, query);
    query->hides_idle = false;
    query->shows_weights = screen->run->first_query.query.shows_weights;
    if (place->view->pane == &waits_pane)
        waits_shape_query(screen, query);
    query->floor = place->view == &views[VIEW_FIELDS] ? screen->field_since : 0;
    query->serial++;
    query->seen = 0;
    query->patience = screen->snapshot ? 0 : NAME_PATIENCE;
    screen->awaiting = true;
    send_query(screen);
}

void screen_save(struct screen *screen, int unused G_GNUC_UNUSED)
{
    screen_say(screen, "Saving…");
    saver_start(&screen->saver, 0, ".");
}

bool screen_take_saved(struct screen *screen, uint64_t deadline)
{
    struct saved saved;
    if (!saver_take(&screen->saver, &saved, deadline))
        return false;
    screen_say(screen, "%s%s",
               saved.path ? "Saved " : "Not saved: ", saved.path ?: saved.error.message);
    screen->has_failed = !saved.path;
    screen->error = saved.error;
    g_free(saved.path);
    return true;
}

void screen_pause(struct screen *screen, bool paused)
{
    screen->query.end = paused ? screen->snapshot->to : 0;
    screen_ask(screen);
}

void screen_arrange(struct screen *screen)
{
    screen_place(screen)->view->pane->arrange(screen);
}

/* Once a command has ended, its last seconds matter no more than its first. A range that the user
 * chose is left alone. */
static void widen_to_whole_run(struct screen *screen)
{
    const struct options *options = screen->run->options;
    if (!options->command || options->window || options->last_refresh_only ||
        screen->window == FOREVER)
        return;
    if (!screen->query.end && screen->query.span == screen->window) {
        screen->query.span = FOREVER;
        screen_ask(screen);
    }
    screen->window = FOREVER;
}

void screen_accept(struct screen *screen, struct snapshot *snapshot)
{
    struct query *query = &screen->query;
    if (snapshot->query.serial != query->serial) {
        snapshot_free(snapshot);
        return;
    }
    g_autoptr(Snapshot) previous = screen->snapshot;
    screen->snapshot = snapshot;
    screen->awaiting = false;
    query->event = snapshot->query.event;
    screen_arrange(screen);
    asked_notice_exit(screen);
    if (snapshot->ending)
        widen_to_whole_run(screen);
    if (screen->awaiting)
        return;
    query->seen = snapshot->revision;
    query->patience = NAME_PATIENCE;
    send_query(screen);
}

void screen_compose(struct screen *screen)
{
    erase();
    screen->hotspot_count = 0;
    screen->timeline.width = 0;
    struct area area = canvas_area();
    struct area above_footer = area_take(&area, area.height - 1);
    header_draw(screen, &above_footer);
    struct area beside = above_footer;
    beside.x = above_footer.width = side_panel_room(screen);
    beside.width -= beside.x;
    screen_place(screen)->view->pane->draw(screen, above_footer);
    side_panel_draw(screen, beside);
    footer_draw(screen, area_line(area, 0));
    if (screen->menu)
        menu_draw(screen, canvas_area());
    if (screen->overlay)
        overlay_draw(screen);
}

void screen_draw(struct screen *screen)
{
    screen_compose(screen);
    refresh();
}

void screen_say(struct screen *screen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    text_replace(&screen->message, text_new(message));
}

void screen_add_hotspot(struct screen *screen, const struct pen *pen, int x,
                        void (*click)(struct screen *, const void *), const void *target)
{
    if (screen->hotspot_count < MAX_HOTSPOTS && pen->x > x)
        screen->hotspots[screen->hotspot_count++] =
            (struct hotspot){.y = pen->y, .x = x, .end = pen->x, .click = click, .target = target};
}
