#include "engine/hosts/hosts_source.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/descriptors.h"
#include "engine/base/number.h"
#include "engine/hosts/fleet.h"
#include "engine/hosts/merge.h"

/* The start waits this long for the next host. Those that come later join a run under way. */
#define STRAGGLER_PATIENCE (2 * SECOND)

static const struct fleet *fleet_of(const struct source *source)
{
    return (const struct fleet *)(source->first ?: source);
}

static void want_host_stacks(struct source *source, uint64_t host, bool wanted)
{
    wishes_set_stacks(fleet_of(source)->wishes, host, wanted);
}

static void want_stacks(struct source *source, bool wanted)
{
    want_host_stacks(source, 0, wanted);
}

static void want_detail(const struct source *source, bool with_lines, const char *fields)
{
    wishes_set_detail(fleet_of(source)->wishes, with_lines, fields);
}

static bool add_events(struct source *source, const struct event_addition *addition,
                       struct event_range *numbers, struct error *error)
{
    return wishes_add_events(fleet_of(source)->wishes, addition, numbers, error);
}

static bool remove_events(struct source *source, size_t number, struct error *error G_GNUC_UNUSED)
{
    wishes_remove_events(fleet_of(source)->wishes, number);
    return true;
}

static void visit_ids(const struct source *source, cell_visitor *visit, void *context)
{
    const struct fleet *fleet = fleet_of(source);
    for (size_t i = 0; i < fleet->count; i++)
        if (fleet->links[i].inbox.reader)
            stream_reader_visit_ids(fleet->links[i].inbox.reader, visit, context);
}

static void destroy(struct source *source)
{
    struct fleet *fleet = (struct fleet *)source;
    for (struct link *link = fleet->links; link < fleet->links + fleet->count; link++) {
        link_close(fleet, link);
        g_queue_clear_full(&link->waiting, (GDestroyNotify)delivery_free);
        stream_reader_free(link->inbox.reader);
    }
    for (const struct source *later = source->next, *next; later; later = next) {
        next = later->next;
        g_free((void *)later);
    }
    wishes_free(fleet->wishes);
    ssh_command_destroy(&fleet->command);
    json_object_put(fleet->description);
    kinds_destroy(&fleet->kinds);
    g_free((char *)source->host);
    g_strfreev(source->hosts);
    g_free(fleet->links);
    g_free(fleet);
}

/* Each name once. */
static char **list_hosts(const char *list, struct error *error)
{
    g_auto(GStrv) typed = list_split(list);
    if (!*typed || g_strv_length(typed) > MAX_HOSTS) {
        error_usage(error, "--host takes from 1 to %d hosts", MAX_HOSTS);
        return NULL;
    }
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = typed; *name; name++) {
        if (!ssh_check_name(*name, error))
            return NULL;
        if (g_hash_table_add(seen, *name))
            g_strv_builder_add(names, *name);
    }
    return g_strv_builder_end(names);
}

static size_t count_links(const struct fleet *fleet, enum link_phase from, enum link_phase to)
{
    size_t count = 0;
    for (size_t i = 0; i < fleet->count; i++)
        count += fleet->links[i].phase >= from && fleet->links[i].phase <= to;
    return count;
}

/* Waits until no host is in these phases, or some are past them and the rest take long. */
static void await_passing(struct fleet *fleet, enum link_phase from, enum link_phase to)
{
    size_t past = 0;
    for (uint64_t deadline = FOREVER; count_links(fleet, from, to) && clock_now() < deadline;) {
        if (count_links(fleet, to + 1, LINK_ENDED) > past) {
            past = count_links(fleet, to + 1, LINK_ENDED);
            deadline = clock_now() + STRAGGLER_PATIENCE;
        }
        fleet_serve(fleet, -1, deadline);
    }
}

static bool has_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    bool is_ours = terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
    if (terminal >= 0)
        close(terminal);
    return is_ours;
}

/* One at a time, so that each prompt has the terminal to itself. */
static void connect_with_user(struct fleet *fleet)
{
    for (struct link *link = fleet->links; link < fleet->links + fleet->count; link++) {
        if (!link->needs_user || !has_terminal())
            continue;
        link_connect(fleet, link, true);
        while (link->phase == LINK_CONNECTING)
            fleet_serve(fleet, -1, FOREVER);
    }
}

static void start_hosts(struct fleet *fleet)
{
    struct error connecting;
    error_set(&connecting, "it has not answered yet");
    descriptors_raise_limit();
    for (size_t i = 0; i < fleet->count; i++) {
        link_set_trouble(&fleet->links[i], &connecting);
        link_connect(fleet, &fleet->links[i], false);
    }
    await_passing(fleet, LINK_CONNECTING, LINK_CONNECTING);
    connect_with_user(fleet);
    /* All begin at once, so that their intervals cover the same time. */
    fleet->may_start = true;
    await_passing(fleet, LINK_GREETED, LINK_STARTING);
    if (!fleet->description)
        await_passing(fleet, LINK_CONNECTING, LINK_STARTING);
}

struct source *hosts_open(const struct hosts_request *request, struct error *error)
{
    enum { QUEUE_SIZE = 512 * 1024 };
    char **names = list_hosts(request->hosts, error);
    if (!names)
        return NULL;
    size_t count = g_strv_length(names);
    struct fleet *fleet = g_new(struct fleet, 1);
    *fleet = (struct fleet){.source = {.hosts = names,
                                       .machine = OWN_MACHINE,
                                       .queue_size = QUEUE_SIZE,
                                       .run = merge_run,
                                       .want_stacks = want_stacks,
                                       .add_events = add_events,
                                       .remove_events = remove_events,
                                       .apply_part = delivery_apply,
                                       .visit_ids = visit_ids,
                                       .want_host_stacks = want_host_stacks,
                                       .want_detail = want_detail,
                                       .destroy = destroy},
                            .latest = &fleet->source,
                            .wishes = wishes_new(names, request->has_stacks),
                            .links = g_new0(struct link, count),
                            .count = count,
                            .duration = request->duration ?: FOREVER,
                            .may_restart = request->may_restart,
                            .awaits_last_samples = request->awaits_last_samples};
    kinds_init(&fleet->kinds);
    for (size_t i = 0; i < count; i++) {
        fleet->links[i].name = names[i];
        fleet->links[i].origin.host = i;
    }
    struct source *source = &fleet->source;
    if (ssh_command_init(&fleet->command, request, error)) {
        start_hosts(fleet);
        *error = fleet->links->trouble;
        error_within(error, count > 1 ? "cannot watch %s, nor any other host" : "cannot watch %s",
                     *names);
    }
    if (!fleet->description) {
        destroy(source);
        return NULL;
    }
    struct source first = {.machine = OWN_MACHINE};
    manifest_describe(fleet->description, &first);
    source->target = count > 1 && request->target ? request->target : first.target;
    source->machine = first.machine;
    source->is_whole_machine = first.is_whole_machine;
    source->follows_threads = first.follows_threads;
    source->host = count > 1 ? g_strdup_printf("%zu hosts", count) : g_strdup(*names);
    source->wall_start = clock_read(CLOCK_REALTIME) - clock_span(source->start, clock_now());
    source_set_kinds(source, &fleet->kinds);
    return source;
}
