#include "tui/screen/hosts_view.h"

#include "engine/base/number.h"
#include "tui/screen/places.h"
#include "tui/screen/table_pane.h"
#include "tui/table/quantities.h"

bool hosts_are_known(const struct screen *screen)
{
    return screen->run->source->hosts != NULL;
}

void hosts_shape_query(const struct screen *screen, struct query *query)
{
    if (!hosts_are_known(screen) || query_host(query))
        return;
    if (query->baseline.is_other_hosts)
        query->baseline = (struct baseline){0};
    const struct view *view = screen->places[screen->depth].view;
    if (view == &views[VIEW_THREADS] || view == &views[VIEW_CPUS] ||
        (view == &views[VIEW_PROCESSES] && !query->with_ancestors))
        query->keys[query->key_count++] = &fixed_keys[KEY_HOST];
}

const struct host_state *hosts_chosen(struct screen *screen)
{
    const struct snapshot *snapshot = screen->snapshot;
    size_t row;
    if (query_lists_hosts(&snapshot->query) && table_selected_row(screen, &row))
        return host_states_find(snapshot->hosts, snapshot_values(snapshot, row)->id);
    return host_states_find(snapshot->hosts, query_host(&screen->query));
}

void hosts_compare(struct screen *screen, int unused G_GNUC_UNUSED)
{
    const struct host_state *host = hosts_chosen(screen);
    if (!screen->snapshot->hosts || screen->snapshot->hosts->len < 2) {
        screen_say(screen, "This compares hosts, and needs --host with several.");
    } else if (!host) {
        screen_say(screen, "Select a host, and press = again.");
        place_show(screen, &views[VIEW_HOSTS]);
    } else if (screen->query.baseline.is_other_hosts) {
        screen_say(screen, "No comparison.");
        screen->query.baseline = (struct baseline){0};
        screen_ask(screen);
    } else {
        screen_say(screen, "What %s does more of than the mean of the others. = stops.",
                   host->name->chars);
        screen->query.baseline = (struct baseline){.to = FOREVER, .is_other_hosts = true};
        if (!query_host(&screen->query))
            table_zoom(screen, &views[VIEW_SYMBOLS]);
        screen_place(screen)->sort = NULL;
        screen_ask(screen);
    }
}

static int compare_hosts(const void *first, const void *second)
{
    const struct host_state *a = *(const struct host_state *const *)first,
                            *b = *(const struct host_state *const *)second;
    return COMPARE(!a->trouble, !b->trouble) ?: COMPARE(lround(host_busy_percent(b)), lround(host_busy_percent(a))) ?: COMPARE(a, b);
}

void hosts_draw_line(const struct snapshot *snapshot, struct pen pen)
{
    enum { HOT_PERCENT = 80 };
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (size_t i = 0; i < snapshot->hosts->len; i++)
        g_ptr_array_add(hosts, host_states_at(snapshot->hosts, i));
    g_ptr_array_sort(hosts, compare_hosts);
    pen_text(&pen, STYLE_ACCENT, " hosts ");
    for (size_t i = 0; i < hosts->len; i++) {
        const struct host_state *host = hosts->pdata[i];
        if (pen_room(&pen) < text_width(host->name->chars) + text_width("  missing  +100 more")) {
            pen_print(&pen, STYLE_DIM, "  +%zu more", hosts->len - i);
            return;
        }
        double busy = host_busy_percent(host);
        pen_print(&pen, STYLE_PLAIN, "  %s ", host->name->chars);
        if (host->trouble)
            pen_text(&pen, STYLE_HOT, "missing");
        else
            pen_text(&pen, busy >= HOT_PERCENT ? STYLE_WARM : STYLE_DIM,
                     show_whole_percent(busy).chars);
    }
}
