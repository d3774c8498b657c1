#include "engine/engine.h"

#include <malloc.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/base/worker.h"
#include "engine/capture/live.h"
#include "engine/ingest/log.h"
#include "engine/ingest/sample.h"
#include "engine/serving.h"

/* Between two looks at the mailbox, so that keys are answered during a storm of records. */
enum { RECORDS_AT_ONCE = 16 * 1024 };

/* A record of more bytes can bring a stack so deep that memory is checked right after it. */
enum { LARGE_RECORD = 512 };

struct engine {
    struct source *source;
    struct queue *queue;
    struct mailbox queries; /* struct posted_query */
    GPtrArray *connected;   /* the clients, as the front end's thread made them */
    struct client *main_client;
    int stop_bell, quit_bell;
    pthread_t reader, aggregator;
    bool has_threads;
    struct engine *baseline;
    uint64_t refresh;
    enum asking asking;

    /* The aggregation thread's. */
    struct ingest ingest;
    GPtrArray *clients; /* those that have asked */
    uint64_t refreshed; /* the end of the latest refresh */
    uint64_t horizon;   /* records from after this time wait in the queue; or FOREVER */
    bool is_quitting;
    size_t first_fields;
    uint64_t revision, progress_due;
};

static void *read_source(void *argument)
{
    struct engine *engine = argument;
    if (engine->source->run)
        engine->source->run(engine->source, engine->queue, &engine->ingest.profile.cadence,
                            engine->stop_bell);
    return NULL;
}

/* Whether records must wait for the front end. The kernel counts what a live run loses then. */
static bool is_ahead(const struct engine *engine)
{
    const struct profile *profile = &engine->ingest.profile;
    if (engine->is_quitting)
        return false;
    bool may_hand_on = engine->main_client->is_waiting || profile->source->is_recorded;
    return profile_now(profile) >= engine->horizon ||
           (may_hand_on ? log_has_part(profile) : log_is_full(profile));
}

/* If the record would take the profile past the horizon, only time moves on, up to there. */
static bool stops_short_of(struct engine *engine, const struct record *record)
{
    struct profile *profile = &engine->ingest.profile;
    uint64_t horizon = profile->cadence.start + engine->horizon;
    bool is_past = record->type == RECORD_END
                       ? record->time > horizon
                       : record->type == RECORD_SAMPLE && record->time >= horizon;
    if (is_past)
        ingest_apply(&engine->ingest, &(struct record){.type = RECORD_TICK, .time = horizon});
    return is_past;
}

/* Returns whether it applied them all. */
static bool apply_batch(struct engine *engine, const void *const *records, size_t count)
{
    struct ingest *ingest = &engine->ingest;
    bool has_horizon = engine->horizon < FOREVER && !engine->is_quitting;
    sample_prefetch(ingest, records, count);
    for (size_t i = 0; i < count; i++) {
        const struct record *record = records[i];
        if (has_horizon && stops_short_of(engine, record))
            return false;
        ingest_apply(ingest, record);
        if (ingest->observer)
            ingest->observer->hear(ingest->observer, ingest, record);
        bool is_large = record->size > LARGE_RECORD;
        queue_pop(engine->queue);
        if (is_large) {
            history_check(ingest);
            if (is_ahead(engine))
                return false;
        }
    }
    history_check(ingest);
    return true;
}

/* Returns whether more may be waiting. */
static bool apply_records(struct engine *engine)
{
    struct profile *profile = &engine->ingest.profile;
    const void *records[TABLE_BATCH];
    for (size_t batch = 0; batch < RECORDS_AT_ONCE / TABLE_BATCH; batch++) {
        if (engine->is_quitting && profile->log)
            log_clear(&engine->ingest);
        size_t count = is_ahead(engine) ? 0 : queue_peek(engine->queue, records, TABLE_BATCH);
        if (batch == 1 && count)
            table_warm(&engine->ingest.paths, 16UL * TABLE_BATCH);
        if (!count || !apply_batch(engine, records, count))
            return false;
    }
    return true;
}

static struct ingest *baseline_of(struct engine *engine)
{
    return engine->baseline ? &engine->baseline->ingest : NULL;
}

static bool is_downloading(const struct engine *engine)
{
    return downloads_are_busy(engine->ingest.loader.downloads);
}

static bool is_naming(struct engine *engine)
{
    return ingest_is_naming(&engine->ingest) ||
           (engine->baseline && ingest_is_naming(baseline_of(engine)));
}

/* Whether names have come that some client's last answer went without. */
static bool take_owed_names(struct engine *engine)
{
    bool any = false;
    for (size_t i = 0; i < engine->clients->len; i++) {
        struct client *client = engine->clients->pdata[i];
        if ((client->owes_names && !is_naming(engine)) ||
            (client->owes_downloads && !is_downloading(engine))) {
            client->owes_names = client->owes_downloads = false;
            any = true;
        }
    }
    return any;
}

static void note_progress(struct engine *engine)
{
    const struct profile *profile = &engine->ingest.profile;
    uint64_t now = profile_now(profile);
    uint64_t refreshed = profile->ending || now <= SECOND ? now : now - now % engine->refresh;
    /* A file's time races by, and every refresh would go over all of it again. */
    if (profile->source->is_recorded && !profile->ending && clock_now() < engine->progress_due)
        refreshed = engine->refreshed;
    else if (profile->source->is_recorded && refreshed > engine->refreshed)
        engine->progress_due = clock_now() + SECOND / 4;
    bool names_came = take_owed_names(engine);
    if (refreshed > engine->refreshed || names_came)
        engine->revision++;
    engine->refreshed = MAX(engine->refreshed, refreshed);
}

/* Once the run has ended, nothing else would make a download's progress show. Returns when next. */
static uint64_t show_progress(struct engine *engine)
{
    if (!engine->ingest.profile.ending || !is_downloading(engine))
        return FOREVER;
    if (clock_now() >= engine->progress_due) {
        engine->revision++;
        engine->progress_due = clock_now() + SECOND;
    }
    return engine->progress_due;
}

static void track_key(struct details *details, const struct key *key)
{
    for (size_t i = 0; i < details->tracked_count; i++)
        if (details->tracked[i] == key->field)
            return;
    if (key->field && details->tracked_count < MAX_TRACKED_FIELDS)
        details->tracked[details->tracked_count++] = key->field;
}

static void track_fields(struct details *details, const struct query *query)
{
    for (size_t i = 0; i < query->filter_count; i++)
        track_key(details, query->filters[i].key);
    for (size_t i = 0; i < query->key_count; i++)
        track_key(details, query->keys[i]);
}

/* The first question's fields are always kept. A view of another field keeps that one too. */
static void retrack_fields(struct engine *engine, const struct query *query)
{
    struct details *details = &engine->ingest.profile.details;
    for (size_t i = 0; i < query->key_count; i++) {
        if (query->keys[i]->field) {
            details->tracked_count = engine->first_fields;
            track_fields(details, query);
        }
    }
}

/* The time that the profile must reach for the query. A report on a file waits for its baseline. */
static uint64_t due_time(const struct engine *engine, const struct query *query)
{
    bool waits = engine->asking != ASKS_ANYTHING && engine->ingest.profile.source->is_recorded &&
                 !engine->baseline;
    return MAX(query->end, waits ? query->baseline.to : 0);
}

/* A report never goes back, so what lies before its query has been reported or never will be. */
static void follow_report(struct engine *engine, const struct query *query)
{
    struct profile *profile = &engine->ingest.profile;
    struct retention *retention = &engine->ingest.retention;
    /* The run may end early in this interval, and the last window reaches back from there. */
    uint64_t reach = query->span + engine->refresh + profile->cadence.slice;
    bool slides = engine->asking == ASKS_INTERVALS && query->span < FOREVER;
    retention->unreported = MAX(query->floor, slides ? clock_span(reach, query->end) : 0);
    retention->forgets_reported = !query->baseline.to;
    engine->horizon = FOREVER;
    if (engine->asking == ASKS_INTERVALS && profile->source->is_recorded &&
        due_time(engine, query) < FOREVER)
        engine->horizon =
            cadence_next(&profile->cadence, profile->cadence.start + due_time(engine, query) - 1) -
            profile->cadence.start;
}

static void take_queries(struct engine *engine)
{
    for (struct posted_query *posted; (posted = mailbox_take(&engine->queries)); g_free(posted)) {
        const struct query *query = &posted->query;
        if (!posted->client->is_served)
            g_ptr_array_add(engine->clients, posted->client);
        client_take_query(posted->client, &engine->ingest, query);
        retrack_fields(engine, query);
        if (query->may_download)
            downloads_allow(engine->ingest.loader.downloads);
        if (query->may_download && engine->baseline)
            downloads_allow(baseline_of(engine)->loader.downloads);
        if (engine->asking != ASKS_ANYTHING && posted->client == engine->main_client)
            follow_report(engine, query);
    }
}

static bool is_due(const struct engine *engine, const struct query *query)
{
    const struct profile *profile = &engine->ingest.profile;
    if (due_time(engine, query) > profile_now(profile) && !profile->ending)
        return false;
    /* At the horizon nothing newer will come. */
    return (engine->revision && query->seen != engine->revision) ||
           profile_now(profile) >= engine->horizon;
}

/* Returns when to try again, if nothing else happens first. */
static uint64_t answer_if_due(struct engine *engine, struct client *client)
{
    const struct query *query = &client->query;
    const struct profile *profile = &engine->ingest.profile;
    bool takes_log = profile->log && client == engine->main_client;
    if (!client->is_waiting)
        return FOREVER;
    if (takes_log && log_has_part(profile))
        log_prepare_part(&engine->ingest);
    else if (!is_due(engine, query))
        return FOREVER;
    if (!client->due_since)
        client->due_since = clock_now();
    uint64_t deadline = client->due_since + query->patience;
    bool may_wait = clock_now() < deadline;
    if (may_wait && is_naming(engine))
        return deadline;
    /* An answer can show that more must be read. */
    struct snapshot *snapshot =
        client_serve(client, &engine->ingest, baseline_of(engine), engine->refreshed);
    if (may_wait && snapshot->names_pending) {
        snapshot_free(snapshot);
        return deadline;
    }
    snapshot->revision = engine->revision;
    client->owes_names = snapshot->names_pending;
    client->owes_downloads = snapshot->downloads_pending;
    client->is_waiting = false;
    /* The next interval starts where this one really ended. */
    if (engine->asking == ASKS_INTERVALS)
        client->hold.pins[0] = snapshot->to;
    mailbox_post(&client->answers, snapshot);
    if (!takes_log)
        return FOREVER;
    log_clear(&engine->ingest);
    return 0; /* records have been waiting for that */
}

static void *aggregate(void *argument)
{
    enum { RECORDS, QUERIES, NAMES, JIT_NAMES, BASELINE_LINES, QUIT, BELLS };
    struct engine *engine = argument;
    struct pollfd bells[BELLS] = {
        [RECORDS].fd = queue_bell(engine->queue),
        [QUERIES].fd = engine->queries.bell,
        [NAMES].fd = engine->ingest.loader.done.bell,
        [JIT_NAMES].fd = engine->ingest.jits.done.bell,
        [BASELINE_LINES].fd = engine->baseline ? engine->baseline->ingest.loader.done.bell : -1,
        [QUIT].fd = engine->quit_bell,
    };
    /* The reader may be waiting for room, so the queue is read to its end even when quitting. */
    for (uint64_t wake = 0; !engine->is_quitting || !engine->ingest.profile.ending;) {
        sleep_on_any(bells, BELLS, wake);
        if (bells[QUIT].revents) {
            bells[QUIT].fd = -1;
            engine->is_quitting = true;
        }
        if (bells[RECORDS].revents)
            bell_silence(bells[RECORDS].fd);
        take_queries(engine);
        bool more = apply_records(engine);
        ingest_collect(&engine->ingest);
        if (engine->baseline)
            ingest_collect(&engine->baseline->ingest);
        note_progress(engine);
        wake = show_progress(engine);
        for (size_t i = 0; i < engine->clients->len; i++) {
            uint64_t due = answer_if_due(engine, engine->clients->pdata[i]);
            wake = MIN(wake, due);
        }
        if (more)
            wake = 0;
    }
    return NULL;
}

/* The longest slice, up to a second, that both the refresh and the window are whole numbers of. */
static uint64_t choose_slice(const struct engine_settings *settings)
{
    uint64_t slice = SECOND;
    const uint64_t spans[] = {settings->refresh,
                              settings->window == FOREVER ? SECOND : settings->window};
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++) {
        for (uint64_t other = spans[i]; other;) {
            uint64_t rest = slice % other;
            slice = other;
            other = rest;
        }
    }
    return slice;
}

struct engine *engine_start(struct source *source, const struct engine_settings *settings,
                            struct error *error)
{
    /* Each large snapshot would otherwise be handed back to the kernel and faulted in again. */
    size_t spare = CLAMP(settings->history ? settings->history / 2 : SIZE_MAX, 4 << 20, 32 << 20);
    mallopt(M_MMAP_THRESHOLD, (int)MIN(spare / 2, 8 << 20));
    mallopt(M_TRIM_THRESHOLD, (int)spare);
    struct engine *engine = g_new0(struct engine, 1);
    engine->source = source;
    engine->queue = queue_new(source->queue_size);
    engine->stop_bell = bell_new();
    engine->quit_bell = bell_new();
    engine->refresh = settings->refresh;
    engine->asking = settings->asking;
    engine->horizon = settings->asking != ASKS_ANYTHING && source->is_recorded ? 0 : FOREVER;
    mailbox_init(&engine->queries);
    engine->connected = g_ptr_array_new_with_free_func((GDestroyNotify)client_free);
    engine->clients = g_ptr_array_new();
    engine->main_client = engine_connect(engine);
    size_t budget = source->fill && !settings->thins_whole_files ? 0 : settings->history;
    struct retention retention = {.keeps_unreported = settings->asking == ASKS_INTERVALS,
                                  .recent = settings->refresh +
                                            (settings->window == FOREVER ? 0 : settings->window)};
    ingest_init(&engine->ingest, source, choose_slice(settings), budget, retention);

    engine->ingest.profile.store.holds_back =
        (!settings->history || settings->asking == ASKS_WHOLE_RUN) && settings->window == FOREVER &&
        !source->fill;
    if (settings->first_query)
        track_fields(&engine->ingest.profile.details, settings->first_query);
    engine->first_fields = engine->ingest.profile.details.tracked_count;
    engine->baseline = settings->baseline;
    engine->ingest.observer = settings->observer;
    if (settings->is_only_query && settings->first_query && !settings->observer &&
        !source_has_detail(source, DETAIL_STATE))
        engine->ingest.profile.ignored = query_ignores(settings->first_query);
    if (settings->logs_samples && !source->fill)
        engine->ingest.profile.log = g_array_new(FALSE, FALSE, sizeof(struct logged_sample));
    if (source->fill && !source->fill(source, &engine->ingest, error)) {
        engine_free(engine);
        return NULL;
    }
    engine->ingest.profile.ending = source->fill ? ENDING_STOPPED : ENDING_NONE;
    engine->has_threads = true;
    engine->aggregator = thread_start("viewer-engine", aggregate, engine);
    engine->reader = thread_start("viewer-reader", read_source, engine);
    return engine;
}

struct source *engine_open_live(const struct capture_request *request, struct error *error)
{
    struct source *source = live_open(request, error);
    if (source) {
        trackers_declare(source->kinds);
        source_set_kinds(source, source->kinds);
    }
    return source;
}

struct engine *engine_load(struct source *source, struct error *error)
{
    struct engine *engine =
        engine_start(source, &(struct engine_settings){SECOND, FOREVER, .history = 0}, error);
    if (engine) {
        client_ask(engine->main_client, &(struct query){.end = FOREVER, .patience = FOREVER});
        snapshot_free(client_answer(engine->main_client, FOREVER));
        engine_finish(engine);
    }
    return engine;
}

void engine_stop(struct engine *engine)
{
    bell_ring(engine->stop_bell);
}

void engine_finish(struct engine *engine)
{
    if (!engine->has_threads)
        return;
    engine->has_threads = false;
    engine_stop(engine);
    bell_ring(engine->quit_bell);
    pthread_join(engine->reader, NULL);
    pthread_join(engine->aggregator, NULL);
}

static void free_alone(struct engine *engine)
{
    engine_finish(engine);
    mailbox_destroy(&engine->queries, g_free);
    g_ptr_array_unref(engine->clients);
    bool is_idle = ingest_destroy(&engine->ingest);
    engine->source->destroy(engine->source);
    queue_free(engine->queue);
    close(engine->stop_bell);
    close(engine->quit_bell);
    if (is_idle) {
        g_ptr_array_unref(engine->connected);
        g_free(engine);
    }
}

void engine_free(struct engine *engine)
{
    struct engine *baseline = engine->baseline;
    free_alone(engine);
    if (baseline)
        free_alone(baseline);
}

struct client *engine_main_client(struct engine *engine)
{
    return engine->main_client;
}

struct client *engine_connect(struct engine *engine)
{
    struct client *client = client_new(&engine->queries);
    g_ptr_array_add(engine->connected, client);
    return client;
}

bool engine_want_stacks(struct engine *engine, bool wanted)
{
    if (engine->source->want_stacks)
        engine->source->want_stacks(engine->source, wanted);
    return engine->source->want_stacks != NULL;
}
