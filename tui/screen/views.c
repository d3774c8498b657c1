#include "tui/screen/views.h"

#include "engine/model/requests.h"
#include "tui/screen/callers_pane.h"
#include "tui/screen/code_pane.h"
#include "tui/screen/events_pane.h"
#include "tui/screen/fields.h"
#include "tui/screen/flame_pane.h"
#include "tui/screen/hierarchy_pane.h"
#include "tui/screen/hosts_view.h"
#include "tui/screen/table_pane.h"
#include "tui/screen/tree_pane.h"
#include "tui/screen/waits_pane.h"

static bool has_fields(const struct screen *screen)
{
    return fields_next_key(screen, NULL) != NULL;
}

static bool has_occurrences(const struct screen *screen)
{
    const struct source *source = screen->snapshot->source;
    for (size_t i = 0; i < source->event_count && source_has_occurrences(source); i++)
        if (query_has_event(&screen->snapshot->query, source->events, i) &&
            !kind_follows_time(&source->events[i]) && !source->events[i].is_derived)
            return true;
    return false;
}

static bool times_requests(const struct screen *screen)
{
    const struct source *source = screen_source(screen);
    return source_timed_requests(source, source->events[screen->query.event].topic) != NULL;
}

static bool has_nodes(const struct screen *screen)
{
    return topology_is_divided(screen->snapshot->source->topology);
}

static bool is_asked_for(const struct screen *screen)
{
    return screen->first_view == &views[VIEW_CUSTOM];
}

static bool shows_hierarchy(const struct screen *screen)
{
    return screen->places[screen->depth].view == &views[VIEW_HIERARCHY];
}

#define FUNCTIONS                                                                                  \
    {                                                                                              \
        &fixed_keys[KEY_DSO], &fixed_keys[KEY_SYMBOL]                                              \
    }

const struct view views[VIEWS] = {
    [VIEW_SYMBOLS] = {.name = "Symbols",
                      .hotkey = '1',
                      .pane = &table_pane,
                      .keys = FUNCTIONS,
                      .next = VIEW_CALLERS,
                      .brief = "Syms"},
    [VIEW_THREADS] = {.name = "Threads",
                      .hotkey = '2',
                      .pane = &table_pane,
                      .keys = {&fixed_keys[KEY_TID], &fixed_keys[KEY_PID]},
                      .next = VIEW_SYMBOLS,
                      .brief = "Thr",
                      .twin = VIEW_POOLS},
    [VIEW_CPUS] = {.name = "CPUs",
                   .hotkey = '3',
                   .pane = &table_pane,
                   .keys = {&fixed_keys[KEY_CPU]},
                   .next = VIEW_THREADS},
    [VIEW_PROCESSES] = {.name = "Processes",
                        .hotkey = '4',
                        .pane = &table_pane,
                        .keys = {&fixed_keys[KEY_PID]},
                        .next = VIEW_THREADS,
                        .brief = "Procs",
                        .twin = VIEW_PROGRAMS},
    [VIEW_LIBRARIES] = {.name = "Libraries",
                        .hotkey = '5',
                        .pane = &table_pane,
                        .keys = {&fixed_keys[KEY_DSO]},
                        .next = VIEW_SYMBOLS,
                        .brief = "Libs"},
    [VIEW_CGROUPS] = {.name = "Cgroups",
                      .hotkey = '6',
                      .pane = &table_pane,
                      .keys = {&fixed_keys[KEY_CGROUP], &fixed_keys[KEY_CGROUP_UNIT]},
                      .next = VIEW_PROCESSES,
                      .brief = "Cgr"},

    [VIEW_FLAME] = {.name = "Flame",
                    .hotkey = '7',
                    .pane = &flame_pane,
                    .keys = FUNCTIONS,
                    .next = VIEW_FLAME},
    [VIEW_LINES] = {.name = "Lines",
                    .hotkey = '8',
                    .pane = &table_pane,
                    .keys = {&fixed_keys[KEY_SRCLINE], &fixed_keys[KEY_INLINED]},
                    .next = VIEW_CODE},
    [VIEW_TREE] =
        {.name = "Tree", .hotkey = '9', .pane = &tree_pane, .keys = FUNCTIONS, .next = VIEW_TREE},
    [VIEW_WAITS] = {.name = "Waits",
                    .hotkey = 'W',
                    .pane = &waits_pane,
                    .keys = {&wait_keys[WAIT_KEY_POOL]},
                    .applies = waits_are_known,
                    .twin = VIEW_WAITERS},
    [VIEW_NODES] = {.name = "Nodes",
                    .hotkey = 'N',
                    .pane = &table_pane,
                    .keys = {&fixed_keys[KEY_NODE], &fixed_keys[KEY_SOCKET]},
                    .next = VIEW_CPUS,
                    .applies = has_nodes},
    [VIEW_HOSTS] = {.name = "Hosts",
                    .hotkey = 'M',
                    .pane = &table_pane,
                    .keys = {&fixed_keys[KEY_HOST]},
                    .next = VIEW_SYMBOLS,
                    .applies = hosts_are_known},

    [VIEW_FIELDS] = {.name = "Fields",
                     .hotkey = 'f',
                     .pane = &table_pane,
                     .keys = {&fixed_keys[KEY_COMM]},
                     .next = VIEW_EVENTS,
                     .applies = has_fields},
    [VIEW_EVENTS] = {.name = "Events",
                     .hotkey = 'e',
                     .pane = &events_pane,
                     .keys = FUNCTIONS,
                     .next = VIEW_EVENTS,
                     .applies = has_occurrences},
    [VIEW_CUSTOM] = {.name = "Custom",
                     .hotkey = '0',
                     .pane = &table_pane,
                     .next = VIEW_SYMBOLS,
                     .applies = is_asked_for},
    [VIEW_HIERARCHY] = {.name = "Hierarchy",
                        .hotkey = 'y',
                        .pane = &hierarchy_pane,
                        .next = VIEW_SYMBOLS,
                        .brief = "Hier",
                        .applies = shows_hierarchy},
    [VIEW_POOLS] = {.name = "Pools",
                    .pane = &table_pane,
                    .keys = {&fixed_keys[KEY_COMM], &fixed_keys[KEY_PROCESS]},
                    .next = VIEW_SYMBOLS,
                    .twin = VIEW_THREADS},
    [VIEW_PROGRAMS] = {.name = "Programs",
                       .pane = &table_pane,
                       .keys = {&fixed_keys[KEY_PROCESS]},
                       .next = VIEW_SYMBOLS,
                       .twin = VIEW_PROCESSES},
    [VIEW_WAITERS] = {.name = "Waiters",
                      .pane = &waits_pane,
                      .keys = {&wait_keys[WAIT_KEY_THREAD]},
                      .twin = VIEW_WAITS},
    [VIEW_CODE] = {.name = "Code", .pane = &code_pane, .next = VIEW_CODE},
    [VIEW_CALLERS] = {.name = "Callers",
                      .pane = &callers_pane,
                      .keys = FUNCTIONS,
                      .next = VIEW_CALLERS},
    [VIEW_SYSCALLS] = {.name = "System calls",
                       .pane = &table_pane,
                       .keys = {&fixed_keys[KEY_COMM]},
                       .next = VIEW_THREADS},
    [VIEW_CALL_SITES] = {.name = "Call sites",
                         .pane = &table_pane,
                         .keys = FUNCTIONS,
                         .next = VIEW_CALLERS},
    [VIEW_DISKS] = {.name = "Disks",
                    .hotkey = 'R',
                    .pane = &table_pane,
                    .keys = {&fixed_keys[KEY_COMM]},
                    .next = VIEW_PROCESSES,
                    .applies = times_requests},
    [VIEW_IO] = {.name = "I/O",
                 .hotkey = 'O',
                 .pane = &table_pane,
                 .keys = {&fixed_keys[KEY_PROCESS]},
                 .next = VIEW_SYSCALLS,
                 .applies = fields_have_call_objects},
};

void view_shape_query(const struct view *view, const struct query *first_query, bool inlined,
                      struct query *query)
{
    query->shape = view->pane->shape;
    query->is_hierarchy = view == &views[VIEW_HIERARCHY];
    memcpy(query->keys, first_query->keys, sizeof query->keys);
    query->key_count = view->keys[0] ? 0 : first_query->key_count;
    for (size_t i = 0; i < G_N_ELEMENTS(view->keys) && view->keys[i]; i++)
        query->keys[query->key_count++] = view->keys[i];
    if (inlined)
        query_count_inlined(query);
}

const struct view *view_for(const struct query *first_query)
{
    for (const struct view *view = views;; view++) {
        struct query shaped;
        view_shape_query(view, first_query,
                         query_key_index(first_query, &fixed_keys[KEY_INLINED]) >= 0, &shaped);
        if (view != &views[VIEW_FIELDS] && shaped.key_count == first_query->key_count &&
            memcmp(shaped.keys, first_query->keys, first_query->key_count * sizeof(void *)) == 0)
            return view;
    }
}

bool view_has_tab(const struct view *view, const struct screen *screen)
{
    return view->hotkey && (!view->applies || view->applies(screen));
}
