#include "tui/report/report.h"

#include <errno.h>
#include <unistd.h>

#include "tui/report/formats.h"

bool report_is_wanted(const struct options *options)
{
    return options->format || options->plain_text || options->output || options->annotate;
}

static bool is_by_interval(const struct options *options)
{
    return report_format_chosen(options)->shape == SHAPE_ROWS &&
           (options->refresh || !(options->capture.duration || options->command || options->input));
}

void report_adjust_settings(const struct options *options, struct engine_settings *settings)
{
    const struct report_format *format = report_format_chosen(options);
    bool is_whole =
        !is_by_interval(options) && !options->range.text && !options->baseline.range.text;
    if (!options->window)
        settings->window = options_refresh(options);
    settings->asking = is_by_interval(options) ? ASKS_INTERVALS : ASKS_ONE_RANGE;
    if (format->needs_samples || (is_whole && format->shape != SHAPE_ARCHIVE && !options->holds)) {
        settings->asking = ASKS_WHOLE_RUN;
        settings->window = FOREVER;
    }
    /* Unless memory is limited by --history, a report on a whole run or on a file is exact. */
    if (!options->history && settings->asking == ASKS_WHOLE_RUN)
        settings->history = 0;
    else if (!options->history && options->input)
        settings->history = SIZE_MAX / 4;
    settings->logs_samples = format->needs_samples;
    /* Such a run has no end to wait for, at which names could still come. */
    settings->streams_samples = format->needs_samples && !options->input && !options->command &&
                                !options->capture.duration && !options->output;
    bool has_rows = format->shape == SHAPE_ROWS && !options->annotate;
    settings->is_for_tree =
        format->shape == SHAPE_TREE || (has_rows && report_lists_calls(options));
    settings->is_only_query = has_rows || settings->is_for_tree;
}

/* Returns when to show it again. */
static uint64_t show_progress(const struct run *run, bool is_done)
{
    enum { WIDTH = 40 };
    int percent = atomic_load(&run->source->percent_read);
    if (!run->source->is_recorded || !isatty(STDERR_FILENO))
        return FOREVER;
    g_autofree char *bar = g_strnfill((size_t)(percent * WIDTH / 100), '#');
    if (percent && is_done)
        fprintf(stderr, "\r%*s\r", WIDTH + 16, "");
    else if (percent)
        fprintf(stderr, "\rreading [%-*s] %d%%", WIDTH, bar, percent);
    return clock_now() + SECOND / 5;
}

/* The query that the reports ask, and how often the user has interrupted them. */
struct pending_report {
    struct run *run;
    struct query *query;
    unsigned interruptions;
};

static uint64_t before_sleep(void *context)
{
    const struct pending_report *pending = context;
    return show_progress(pending->run, false);
}

/* A first signal ends the run. A second gives up on names that are slow to come. */
static void on_signal(void *context, int signal G_GNUC_UNUSED)
{
    struct pending_report *pending = context;
    struct query *query = pending->query;
    engine_stop(pending->run->engine);
    /* Once the run has ended by itself, the first is already the second. */
    pending->interruptions += query->seen ? 2 : 1;
    if (pending->interruptions > 1) {
        query->patience = 0;
        query->seen = 0;
        client_ask(pending->run->client, query);
    }
}

/* The last report waits for all names, and for downloads, whose progress is shown meanwhile. */
static struct snapshot *ask_until_named(struct pending_report *pending)
{
    const struct waiter waiter = {
        .bell = -1, .before_sleep = before_sleep, .on_signal = on_signal, .context = pending};
    struct query *query = pending->query;
    for (query->seen = 0;;) {
        struct snapshot *snapshot = run_ask(pending->run, query, &waiter);
        show_progress(pending->run, true);
        if (!snapshot->downloads_pending || !snapshot->ending || pending->interruptions > 1)
            return snapshot;
        for (size_t i = 0; i < snapshot->notes->len; i++)
            if (notes_at(snapshot->notes, i)->is_progress)
                fprintf(stderr, "viewer: %s\n", notes_at(snapshot->notes, i)->text->chars);
        query->seen = snapshot->revision;
        snapshot_free(snapshot);
    }
}

bool report_loop(struct run *run, struct output *output, struct error *error)
{
    const struct options *options = run->options;
    const struct report_format *format = report_format_chosen(options);
    bool by_interval = is_by_interval(options), slides = by_interval && options->window;
    g_autoptr(GHashTable) printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct query query = run->first_query.query;
    query.patience = FOREVER;
    query.shape = format->shape ?: query.shape;
    query.no_lines |= format->needs_samples;
    if (format->shape == SHAPE_TREE) {
        /* Other tools expect folded stacks to start with a thread's name. */
        query.by_process = format->write == write_svg && run->source->is_whole_machine;
        query.by_thread = !query.by_process;
        query.no_totals = true;
        query.keys[0] = &fixed_keys[options->not_inlined ? KEY_SYMBOL : KEY_INLINED];
        query.key_count = 1;
    }
    if (report_lists_calls(options) && key_is_symbol(query.keys[query.key_count - 1]) &&
        !query.is_hierarchy) {
        query.shape = SHAPE_TREE;
        query.inverted = options->call_graph.from_callees;
    }
    query.span = slides ? options->window : FOREVER;
    if (format->shape == SHAPE_ARCHIVE && !format->needs_samples && isatty(fileno(output->stream)))
        return error_usage(error, "pprof is not for a terminal: give -o FILE");
    struct pending_report pending = {.run = run, .query = &query};
    struct time_range range = run->first_query.range;
    uint64_t last = range.to ?: FOREVER;
    for (uint64_t reported = range.from;;) {
        query.end = by_interval ? MIN(reported + options_refresh(options), last) : last;
        query.floor = slides ? 0 : reported;
        g_autoptr(Snapshot) snapshot = ask_until_named(&pending);
        if (options->input && !run_check_ranges(run, snapshot, error))
            return false;
        if (options->annotate && !snapshot->code && !by_interval) {
            error_set(error, "no samples fell in a function named '%s'", options->annotate);
            return error_remedy(error, "give a name as the Symbol column shows it");
        }
        format->write(&(struct report){.out = output->stream,
                                       .snapshot = snapshot,
                                       .options = options,
                                       .is_first = reported == range.from});
        bool is_last = (snapshot->ending && snapshot->to == snapshot->now) || snapshot->to >= last;
        /* Samples come in parts, and a file gets its name only when it has them all. */
        bool is_part = format->needs_samples && !is_last;
        if (is_part && fflush(output->stream) == 0 && !ferror(output->stream))
            continue;
        if (!output_publish(output, error))
            return errno == EPIPE; /* as after `viewer | head`: the reader has had enough */
        if (!format->holds_notes)
            run_print_new_notes(snapshot, printed);
        if (is_last)
            return run_check_ranges(run, snapshot, error); /* a live run's end is known only now */
        reported = snapshot->to;
    }
}
