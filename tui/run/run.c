#include "tui/run/run.h"

#include <signal.h>
#include <stdio.h>

#include "engine/base/bell.h"
#include "engine/base/wall_time.h"
#include "tui/run/signals.h"

/* Whether the command that has just ended was the target, and nothing cut the run short. */
static bool has_seen_whole_command(const struct run *run)
{
    const struct capture_request *capture = &run->options->capture;
    const struct target_request *target = &capture->target;
    bool is_target =
        !target->all_cpus && !target->pids && !target->tids && !target->user && !target->cgroup;
    bool is_in_time = !capture->duration || clock_now() < run->source->start + capture->duration;
    return is_target && is_in_time && !run->was_interrupted;
}

void run_ask_intervals(struct engine_settings *settings)
{
    settings->asking = ASKS_INTERVALS;
    settings->window = settings->refresh;
}

int run_take_signal(struct run *run)
{
    int signal = signals_take();
    for (; signal == SIGCHLD; signal = signals_take()) {
        if (command_reap(&run->command)) {
            signals_set_command(0);
            atomic_store(&run->source->is_whole_run, has_seen_whole_command(run));
            engine_stop(run->engine);
        }
    }
    run->was_interrupted |= signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
    return signal;
}

struct snapshot *run_ask(struct run *run, const struct query *query, const struct waiter *waiter)
{
    client_ask(run->client, query);
    for (;;) {
        struct snapshot *snapshot = client_answer(run->client, 0);
        if (snapshot)
            return snapshot;
        struct pollfd bells[] = {
            {.fd = run->signals}, {.fd = client_bell(run->client)}, {.fd = waiter->bell}};
        sleep_on_any(bells, G_N_ELEMENTS(bells), waiter->before_sleep(waiter->context));
        for (int signal = run_take_signal(run); signal; signal = run_take_signal(run))
            waiter->on_signal(waiter->context, signal);
    }
}

void run_print_new_notes(const struct snapshot *snapshot, GHashTable *printed)
{
    for (size_t i = 0; i < snapshot->notes->len; i++) {
        const struct note *note = notes_at(snapshot->notes, i);
        if (g_hash_table_add(printed, g_strdup(note->brief->chars)))
            fprintf(stderr, "viewer: %s\n", note->text->chars);
    }
}

static bool check_range(const char *option, const struct typed_range *typed, uint64_t from,
                        const struct snapshot *snapshot, struct error *error)
{
    if (!typed->text)
        return true;
    if (snapshot->source->is_timeless)
        return error_set(error, "%s needs times, and this profile has none", option);
    if (!snapshot->ending || from < snapshot->now)
        return true;
    if (!typed_range_has_clock(typed))
        return error_set(error, "%s starts at %g s, but the profile ends at %.3f s", option,
                         clock_seconds(from), clock_seconds(snapshot->now));
    uint64_t start = snapshot->source->wall_start;
    g_autofree char *span = show_clock_range(start, start + snapshot->now);
    error_set(error, "%s %s is outside the profile, which runs from %s", option, typed->text, span);
    return error_remedy(error, "for a time in another zone, add that: 14:03Z or 14:03+01:00");
}

bool run_check_ranges(const struct run *run, const struct snapshot *snapshot, struct error *error)
{
    const struct options *options = run->options;
    const struct first_query *first = &run->first_query;
    return check_range("--time", &options->range, first->range.from, snapshot, error) &&
           check_range("--baseline", &options->baseline.range, first->query.baseline.from, snapshot,
                       error);
}
