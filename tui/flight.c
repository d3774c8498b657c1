#include "tui/flight.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "engine/base/output.h"
#include "engine/model/waits.h"
#include "tui/run/saving.h"

#define BEFORE_TRIGGER (60 * SECOND)
#define AFTER_TRIGGER (5 * SECOND)

enum { DEFAULT_KEPT = 20 };

struct flight {
    struct run *run;
    struct saver saver;
    GQueue files; /* that this run wrote, oldest first */
    bool holds;   /* the trigger's condition, when last looked at */
    bool is_due, is_asked_for, has_failed;
    int output_failure; /* the errno of printing a path */
    uint64_t triggered_at;
    uint64_t last_held; /* the end of the last refresh in which the condition held */
};

bool flight_prepare(const struct options *options, struct error *error)
{
    return output_make_folder(options->output, error);
}

/* It fires when the condition starts to hold, and not again until it has stopped. */
static void watch(struct flight *flight, const struct snapshot *snapshot)
{
    const struct options *options = flight->run->options;
    if (snapshot->to - snapshot->from < MIN(options_refresh(options), SECOND) / 2)
        return;
    bool holds = trigger_holds(&options->trigger, snapshot);
    struct spike *spike = &flight->saver.spike;
    if (holds && !flight->holds && !flight->is_due) {
        flight->is_due = true;
        flight->triggered_at = snapshot->to;
        *spike = (struct spike){.calm_from = MIN(flight->last_held, snapshot->from),
                                .from = snapshot->from};
        trigger_describe(&options->trigger, spike->condition, sizeof spike->condition);
    }
    /* A dip before the file is saved does not end the spike. */
    if (holds && (flight->is_due || spike->to == flight->last_held))
        spike->to = snapshot->to;
    if (holds)
        flight->last_held = snapshot->to;
    flight->holds = holds;
}

static void take_saved(struct flight *flight, uint64_t deadline)
{
    for (struct saved saved; saver_take(&flight->saver, &saved, deadline);) {
        flight->has_failed |= !saved.path;
        if (!saved.path) {
            fprintf(stderr, "viewer: %s\n", saved.error.message);
            continue;
        }
        g_queue_push_tail(&flight->files, saved.path);
        if (flight->files.length > (flight->run->options->kept_files ?: DEFAULT_KEPT)) {
            g_autofree char *oldest = g_queue_pop_head(&flight->files);
            output_remove(oldest);
        }
        if (puts(saved.path) == EOF || fflush(stdout) != 0)
            flight->output_failure = errno;
    }
}

static uint64_t before_sleep(void *flight)
{
    take_saved(flight, 0);
    return FOREVER;
}

static void on_signal(void *context, int signal)
{
    struct flight *flight = context;
    if (signal == SIGUSR1)
        flight->is_asked_for = true;
    else
        engine_stop(flight->run->engine);
}

/* What is asked at each refresh. */
static bool make_query(struct run *run, struct query *query, struct error *error)
{
    const struct trigger *trigger = &run->options->trigger;
    *query = run->first_query.query;
    query->key_count = 0;
    query->span = options_refresh(run->options);
    if (!trigger_is_of_delay(trigger))
        return true;
    query->lets_event_change = false;
    query->hides_idle = true;
    if (!trigger_find_event(trigger, run->source, &query->event, error))
        return false;
    if (!trigger->reason)
        return true;
    const struct field *reason = source_derived_field(run->source, query->event, "reason");
    if (!reason)
        return error_set(error, "this run does not know the reasons of waits");
    query->keys[query->key_count++] = first_query_key_for(&run->first_query, reason);
    return true;
}

bool flight_loop(struct run *run, struct error *error)
{
    struct flight flight = {.run = run};
    struct query query;
    if (!make_query(run, &query, error))
        return false;
    saver_init(&flight.saver, run);
    const struct waiter waiter = {.bell = flight.saver.done.bell,
                                  .before_sleep = before_sleep,
                                  .on_signal = on_signal,
                                  .context = &flight};
    for (bool ended = false; !ended;) {
        g_autoptr(Snapshot) snapshot = run_ask(run, &query, &waiter);
        query.seen = snapshot->revision;
        ended = snapshot->ending;
        watch(&flight, snapshot);
        if (flight.is_due && (ended || snapshot->to >= flight.triggered_at + AFTER_TRIGGER)) {
            flight.is_due = false;
            saver_start(&flight.saver,
                        clock_span(run->options->window ?: BEFORE_TRIGGER, flight.triggered_at),
                        run->options->output);
        }
        if (flight.is_asked_for) {
            flight.is_asked_for = false;
            saver_start(&flight.saver, 0, run->options->output);
        }
    }
    take_saved(&flight, FOREVER);
    saver_destroy(&flight.saver);
    g_queue_clear_full(&flight.files, g_free);
    if (flight.has_failed)
        return error_set(error, "not every snapshot could be saved");
    errno = flight.output_failure;
    return !flight.output_failure || error_errno(error, "cannot write standard output");
}
