#include "tui/screen/views.h"

#include "tui/screen/callers_pane.h"
#include "tui/screen/code_pane.h"
#include "tui/screen/events_pane.h"
#include "tui/screen/flame_pane.h"
#include "tui/screen/table_pane.h"
#include "tui/screen/tree_pane.h"

static bool has_fields(const struct screen *screen)
{
    return screen->run->first_query.field_count > 0;
}

static bool has_occurrences(const struct screen *screen)
{
    return source_has_occurrences(screen->snapshot->source);
}

static bool has_nodes(const struct screen *screen)
{
    return topology_is_divided(screen->snapshot->source->topology);
}

static bool is_asked_for(const struct screen *screen)
{
    return screen->first_view == &views[VIEW_CUSTOM];
}

#define FUNCTIONS                                                                                  \
    {                                                                                              \
        &fixed_keys[KEY_DSO], &fixed_keys[KEY_SYMBOL]                                              \
    }

const struct view views[VIEWS] = {
    [VIEW_SYMBOLS] = {"Symbols", '1', &table_pane, FUNCTIONS, .next = VIEW_CALLERS, "Syms"},
    [VIEW_THREADS] = {"Threads",
                      '2',
                      &table_pane,
                      {&fixed_keys[KEY_TID], &fixed_keys[KEY_PID]},
                      .next = VIEW_SYMBOLS,
                      "Thr",
                      .twin = VIEW_POOLS},
    [VIEW_CPUS] = {"CPUs", '3', &table_pane, {&fixed_keys[KEY_CPU]}, .next = VIEW_THREADS},
    [VIEW_PROCESSES] = {"Processes",
                        '4',
                        &table_pane,
                        {&fixed_keys[KEY_PID]},
                        .next = VIEW_THREADS,
                        "Procs",
                        .twin = VIEW_PROGRAMS},
    [VIEW_LIBRARIES] =
        {"Libraries", '5', &table_pane, {&fixed_keys[KEY_DSO]}, .next = VIEW_SYMBOLS, "Libs"},
    [VIEW_CGROUPS] = {"Cgroups",
                      '6',
                      &table_pane,
                      {&fixed_keys[KEY_CGROUP], &fixed_keys[KEY_CGROUP_UNIT]},
                      VIEW_PROCESSES,
                      "Cgr"},

    [VIEW_FLAME] = {"Flame", '7', &flame_pane, FUNCTIONS, .next = VIEW_FLAME},
    [VIEW_LINES] = {"Lines",
                    '8',
                    &table_pane,
                    {&fixed_keys[KEY_SRCLINE], &fixed_keys[KEY_INLINED]},
                    .next = VIEW_CODE},
    [VIEW_TREE] = {"Tree", '9', &tree_pane, FUNCTIONS, .next = VIEW_TREE},
    [VIEW_NODES] = {"Nodes",
                    'N',
                    &table_pane,
                    {&fixed_keys[KEY_NODE], &fixed_keys[KEY_SOCKET]},
                    VIEW_CPUS,
                    .applies = has_nodes},

    [VIEW_FIELDS] =
        {"Fields", 'f', &table_pane, {&fixed_keys[KEY_COMM]}, VIEW_EVENTS, .applies = has_fields},
    [VIEW_EVENTS] = {"Events", 'e', &events_pane, FUNCTIONS, VIEW_EVENTS,
                     .applies = has_occurrences},
    [VIEW_CUSTOM] = {"Custom", '0', &table_pane, {0}, VIEW_SYMBOLS, .applies = is_asked_for},
    [VIEW_POOLS] = {"Pools",
                    0,
                    &table_pane,
                    {&fixed_keys[KEY_COMM], &fixed_keys[KEY_PROCESS]},
                    VIEW_SYMBOLS,
                    .twin = VIEW_THREADS},
    [VIEW_PROGRAMS] = {"Programs",
                       0,
                       &table_pane,
                       {&fixed_keys[KEY_PROCESS]},
                       VIEW_SYMBOLS,
                       .twin = VIEW_PROCESSES},
    [VIEW_CODE] = {"Code", 0, &code_pane, {0}, .next = VIEW_CODE},
    [VIEW_CALLERS] = {"Callers", 0, &callers_pane, FUNCTIONS, .next = VIEW_CALLERS},
};

void view_shape_query(const struct view *view, const struct query *first_query, bool inlined,
                      struct query *query)
{
    query->shape = view->pane->shape;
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
