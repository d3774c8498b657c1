#include "tui/push/push.h"

#include <stdio.h>

#include "engine/base/bell.h"
#include "engine/formats/pyroscope.h"
#include "tui/push/sender.h"

#define BUFFER_BYTES ((size_t)16 << 20)
#define NAMES_PATIENCE (10 * SECOND)
#define FLUSH_TIME (10 * SECOND)
#define FLUSH_TIME_AFTER_SIGNAL (3 * SECOND)

enum { MOST_NOTES = 256 };

struct push {
    struct run *run;
    struct query query;
    struct sender *sender;
    GHashTable *printed; /* the notes, by their brief form */
    unsigned interruptions;
};

/* viewer derives some events unasked, and those are left out in silence. */
static bool check_events(const struct source *source, struct error *error)
{
    bool takes_any = false;
    for (size_t event = 0; event < source->event_count; event++)
        takes_any |= pyroscope_takes(source, event);
    if (!takes_any) {
        error_usage(error, "Pyroscope has no type of profile for %s", source->events->name);
        return error_remedy(error, "leave out -e, or add cpu-clock, --memory or --allocations");
    }
    for (size_t event = 0; event < source->event_count; event++) {
        const struct event_kind *kind = &source->events[event];
        if (!pyroscope_takes(source, event) && (!kind->is_derived || kind->role == ROLE_ENTRY))
            fprintf(stderr, "viewer: %s is not pushed: Pyroscope has no type of profile for it\n",
                    kind->name);
    }
    return true;
}

static uint64_t before_sleep(void *context G_GNUC_UNUSED)
{
    return FOREVER;
}

/* A first signal ends the run. A second gives up on names that are slow to come. */
static void on_signal(void *context, int signal G_GNUC_UNUSED)
{
    struct push *push = context;
    engine_stop(push->run->engine);
    if (push->interruptions++) {
        push->query.patience = 0;
        client_ask(push->run->client, &push->query);
    }
}

/* All from `floor` to the end of the interval. A query that was asked twice counts once. */
static struct snapshot *ask_since(struct push *push, uint64_t floor)
{
    const struct waiter waiter = {
        .bell = -1, .before_sleep = before_sleep, .on_signal = on_signal, .context = push};
    push->query.floor = floor;
    push->query.serial++;
    for (;;) {
        struct snapshot *snapshot = run_ask(push->run, &push->query, &waiter);
        if (snapshot->query.serial == push->query.serial)
            return snapshot;
        snapshot_free(snapshot);
    }
}

/* Over weeks the wall clock moves away from the run's own, so each interval is dated afresh. */
static uint64_t wall_time_of(const struct snapshot *snapshot)
{
    const struct source *source = snapshot->source;
    uint64_t now = source->is_live ? clock_now() - source->start : snapshot->now;
    return clock_read(CLOCK_REALTIME) - clock_span(snapshot->from, now);
}

static void send_interval(struct push *push, const struct snapshot *interval)
{
    g_autoptr(Snapshot) whole_run =
        source_holds_bytes(interval->source) ? ask_since(push, 0) : NULL;
    uint64_t from = wall_time_of(interval);
    g_autoptr(GPtrArray) bodies = pyroscope_requests(interval, whole_run, from);
    for (size_t i = 0; i < bodies->len; i++)
        sender_add(push->sender, bodies->pdata[i], from, from + interval->to - interval->from);
}

static void flush(struct push *push)
{
    struct run *run = push->run;
    struct pollfd bells[] = {{.fd = sender_done_bell(push->sender)}, {.fd = run->signals}};
    do {
        uint64_t time = run->was_interrupted ? FLUSH_TIME_AFTER_SIGNAL : FLUSH_TIME;
        sender_close(push->sender, clock_now() + time);
        sleep_on_any(bells, G_N_ELEMENTS(bells), FOREVER);
        while (bells[1].revents && run_take_signal(run)) {
        }
    } while (!bells[0].revents);
}

bool push_loop(struct run *run, struct http *http, struct error *error)
{
    if (!check_events(run->source, error))
        return false;
    struct push push = {.run = run,
                        .query = run->first_query.query,
                        .sender = sender_start(http, BUFFER_BYTES),
                        .printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    push.query.shape = SHAPE_ARCHIVE;
    push.query.key_count = 0; /* so the answers have no command lines */
    push.query.no_lines = !run->options->inlined;
    push.query.span = FOREVER;
    push.query.patience = NAMES_PATIENCE;
    uint64_t pushed = 0;
    for (bool is_last = false; !is_last;) {
        push.query.end = pushed + options_refresh(run->options);
        g_autoptr(Snapshot) interval = ask_since(&push, pushed);
        if (interval->to > interval->from)
            send_interval(&push, interval);
        if (g_hash_table_size(push.printed) > MOST_NOTES)
            g_hash_table_remove_all(push.printed);
        run_print_new_notes(interval, push.printed);
        is_last = interval->ending && interval->to == interval->now;
        pushed = interval->to;
    }
    flush(&push);
    g_hash_table_unref(push.printed);
    return sender_finish(push.sender) || error_set(error, "no profile was pushed");
}
