#include "tui/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/base/number.h"
#include "engine/formats/stream.h"
#include "engine/formats/stream_request.h"

#define NAMES_PATIENCE (700 * MILLISECOND)

/* Seconds. A link can die without a word, and then SIGALRM ends viewer, whatever it waits for. */
enum { FIRST_SILENCE = 600 /* passwords may be typed for other hosts */, LONGEST_SILENCE = 30 };
enum { LONGEST_REQUEST = 1 << 20 };
/* Bytes a second that the stream keeps to. For new names it may run so many seconds ahead. */
enum { FLAT_RATE = 4000, STACKS_RATE = 24000, ALLOWANCE = 15 };
enum { FEWEST_CELLS = 64, MOST_CELLS = 8192 };

struct added {
    uint64_t serial;
    struct event_range numbers; /* none if they were refused */
};

struct stream {
    int input;
    FILE *output;
    GString *unread;
    Stream__Request *request; /* the latest */
    bool is_obeyed, is_cut;
    struct waiter waiter;

    struct run *run;
    struct stream_writer *writer;
    const struct source *source; /* that has all events so far */
    bool has_stacks;
    GArray *added;
    struct query query;
    double credit;     /* seconds at the allowed rate */
    uint64_t held_due; /* in the run */
};

static void read_requests(struct stream *stream)
{
    char bytes[4096];
    ssize_t size = read(stream->input, bytes, sizeof bytes);
    stream->is_cut |=
        !size || (size < 0 && errno != EAGAIN) || stream->unread->len > LONGEST_REQUEST;
    g_string_append_len(stream->unread, bytes, MAX(size, 0));
    for (char *end; (end = memchr(stream->unread->str, '\n', stream->unread->len));) {
        *end = '\0';
        Stream__Request *request = stream_request_read(stream->unread->str);
        g_string_erase(stream->unread, 0, end + 1 - stream->unread->str);
        if (!request)
            continue;
        stream_request_free(stream->request);
        stream->request = request;
        stream->is_obeyed = false;
        alarm(LONGEST_SILENCE);
    }
}

struct stream *stream_open(int input, FILE *output, struct error *error)
{
    if (isatty(fileno(output))) {
        error_usage(error, "--stream is not for a terminal: --host runs it through ssh");
        return NULL;
    }
    struct stream *stream = g_new(struct stream, 1);
    *stream = (struct stream){.input = input,
                              .output = output,
                              .unread = g_string_new(NULL),
                              .added = g_array_new(FALSE, FALSE, sizeof(struct added)),
                              .credit = ALLOWANCE};
    alarm(FIRST_SILENCE);
    fputs(STREAM_GREETING, output);
    fflush(output);
    while (!stream->request && !stream->is_cut) {
        sleep_on(stream->input, FOREVER);
        read_requests(stream);
    }
    if (stream->request)
        return stream;
    stream_close(stream);
    error_set(error, "the link has ended");
    return NULL;
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    stream_request_free(stream->request);
    g_string_free(stream->unread, TRUE);
    g_array_unref(stream->added);
    g_free(stream);
}

static void remove_unwanted(struct stream *stream)
{
    for (unsigned i = stream->added->len; i-- > 0;) {
        struct added added = g_array_index(stream->added, struct added, i);
        bool is_wanted = false;
        for (size_t j = 0; j < stream->request->n_additions; j++)
            is_wanted |= stream->request->additions[j]->serial == added.serial;
        if (is_wanted)
            continue;
        if (added.numbers.count)
            engine_remove_events(stream->run->engine, added.numbers.first, &(struct error){0});
        g_array_remove_index(stream->added, i);
    }
}

static void add_if_new(struct stream *stream, const Stream__Addition *wanted)
{
    for (size_t i = 0; i < stream->added->len; i++)
        if (g_array_index(stream->added, struct added, i).serial == wanted->serial)
            return;
    const struct event_addition addition = {.events = wanted->events,
                                            .filter = *wanted->filter ? wanted->filter : NULL,
                                            .pid = wanted->pid,
                                            .topic = *wanted->topic ? wanted->topic : NULL,
                                            .has_stacks = wanted->has_stacks,
                                            .has_switches = wanted->has_switches,
                                            .calls = wanted->calls};
    struct added added = {.serial = wanted->serial};
    struct error error;
    bool is_added = engine_add_events(stream->run->engine, &addition, &added.numbers, &error);
    if (!is_added)
        added.numbers = (struct event_range){0};
    const struct source *source = engine_source_with(stream->run->engine, added.numbers);
    if (source->event_count > stream->source->event_count)
        stream->source = source;
    g_array_append_val(stream->added, added);
    stream_write_answer(stream->writer, stream->source, added.serial, added.numbers,
                        is_added ? NULL : error.message);
    stream->held_due = 0;
}

static uint64_t obey(void *context)
{
    struct stream *stream = context;
    struct engine *engine = stream->run->engine;
    struct pollfd input = {.fd = stream->waiter.bell};
    sleep_on_any(&input, 1, 0);
    if (input.revents)
        read_requests(stream);
    if (stream->is_cut)
        stream->waiter.bell = -1;
    if (stream->is_cut || stream->request->stops) {
        engine_stop(engine);
    } else if (!stream->is_obeyed) {
        if (stream->has_stacks != stream->request->has_stacks)
            engine_want_stacks(engine, stream->has_stacks = stream->request->has_stacks);
        remove_unwanted(stream);
        for (size_t i = 0; i < stream->request->n_additions; i++)
            add_if_new(stream, stream->request->additions[i]);
        stream->is_obeyed = true;
    }
    return FOREVER;
}

static void on_signal(void *context, int signal G_GNUC_UNUSED)
{
    engine_stop(((struct stream *)context)->run->engine);
}

/* The keys say which detail the answer is to have. */
static void choose_detail(struct stream *stream)
{
    struct query *query = &stream->query;
    query->no_lines &= !stream->request->with_lines;
    query->keys[0] = &fixed_keys[KEY_CMDLINE];
    query->key_count = 1;
    g_auto(GStrv) names = list_split(stream->request->fields);
    const GPtrArray *fields = stream->source->fields;
    for (size_t i = 0; fields && i < fields->len && query->key_count < MAX_KEYS; i++)
        if (g_strv_contains((const char *const *)names, ((struct field *)fields->pdata[i])->name))
            query->keys[query->key_count++] =
                first_query_key_for(&stream->run->first_query, fields->pdata[i]);
}

static double allowed_rate(const struct stream *stream)
{
    return stream->has_stacks || stream->added->len ? STACKS_RATE : FLAT_RATE;
}

/* Later intervals get fewer cells while the stream is over its rate, and more again after that. */
static void keep_to_rate(struct stream *stream, const struct snapshot *interval, size_t size)
{
    double span = clock_seconds(interval->to - interval->from);
    double allowed = allowed_rate(stream) * span;
    size_t cells = stream_cell_count(interval), most = stream->query.most_cells;
    stream->credit =
        CLAMP(stream->credit + span - (double)size / allowed_rate(stream), -span, ALLOWANCE);
    if (stream->credit < 0 && (double)size > allowed)
        most = (size_t)((double)MIN(cells, most) * MAX(0.9 * allowed / (double)size, 0.5));
    else if (stream->credit > 0 && (double)size < 0.9 * allowed)
        most += most / 16;
    stream->query.most_cells = CLAMP(most, FEWEST_CELLS, MOST_CELLS);
}

/* All that is held replaces what was sent before, so the more that is, the more seldom it is sent.
 */
static struct snapshot *ask_held(struct stream *stream, const struct snapshot *interval)
{
    if (!source_holds_bytes(interval->source) ||
        (interval->to < stream->held_due && !interval->ending))
        return NULL;
    struct query query = stream->query;
    query.floor = 0;
    query.is_only_held = true;
    return run_ask(stream->run, &query, &stream->waiter);
}

/* Returns whether there will be more. */
static bool send_interval(struct stream *stream)
{
    const struct cadence cadence = {.slice = options_refresh(stream->run->options)};
    stream->query.end = cadence_next(&cadence, stream->query.floor);
    obey(stream);
    choose_detail(stream);
    g_autoptr(Snapshot) samples = run_ask(stream->run, &stream->query, &stream->waiter);
    g_autoptr(Snapshot) held = ask_held(stream, samples);
    if (samples->source->event_count > stream->source->event_count)
        stream->source = samples->source;
    bool ends = samples->ending && samples->to == samples->now;
    /* After a signal, as at a shutdown, the other side is to connect again. */
    const struct stream_interval interval = {samples, held, stream->has_stacks,
                                             .is_last = ends && !stream->run->was_interrupted};
    size_t size = stream_write_interval(stream->writer, &interval);
    if (held)
        stream->held_due = samples->to + (uint64_t)((double)size / allowed_rate(stream) * SECOND);
    keep_to_rate(stream, samples, size);
    stream->query.floor = samples->to;
    return !ends;
}

bool stream_loop(struct stream *stream, struct run *run, struct error *error)
{
    const struct query *first = &run->first_query.query;
    stream->run = run;
    stream->source = run->source;
    stream->has_stacks = run->options->capture.stacks.mode != STACKS_NONE;
    stream->waiter = (struct waiter){
        .bell = stream->input, .before_sleep = obey, .on_signal = on_signal, .context = stream};
    stream->query = (struct query){.shape = SHAPE_ARCHIVE,
                                   .span = FOREVER,
                                   .patience = NAMES_PATIENCE,
                                   .no_lines = true,
                                   .may_download = first->may_download,
                                   .most_cells = MOST_CELLS};
    for (size_t i = 0; i < first->key_count; i++)
        stream->query.no_lines &= !first->keys[i]->needs_lines;
    stream->writer = stream_writer_new(stream->output, run->source);
    while (send_interval(stream) && !ferror(stream->output)) {
    }
    stream_writer_free(stream->writer);
    return !run->was_interrupted || error_set(error, "it was stopped there");
}
