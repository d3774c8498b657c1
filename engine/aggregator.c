#include "engine/aggregator.h"

#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/ingest/log.h"
#include "engine/ingest/sample.h"
#include "engine/ingest/trace.h"
#include "engine/model/requests.h"
#include "engine/serving.h"

/* Between two looks at the mailbox, so that keys are answered during a storm of records. */
enum { RECORDS_AT_ONCE = 16 * 1024 };

/* A record of more bytes can bring a stack so deep that memory is checked right after it. */
enum { LARGE_RECORD = 512 };

/* Whether records must wait for the front end. The kernel counts what a live run loses then. */
static bool is_ahead(const struct aggregator *aggregator)
{
    const struct profile *profile = &aggregator->ingest.profile;
    if (aggregator->is_quitting)
        return false;
    bool may_hand_on = aggregator->main_client->is_waiting || profile->source->is_recorded;
    return profile_now(profile) >= aggregator->horizon ||
           (may_hand_on ? log_has_part(profile) : log_is_full(profile));
}

/* If the record would take the profile past the horizon, only time moves on, up to there. */
static bool stops_short_of(struct aggregator *aggregator, const struct record *record)
{
    struct profile *profile = &aggregator->ingest.profile;
    uint64_t horizon = profile->cadence.start + aggregator->horizon;
    bool is_past = (record->type == RECORD_END && record->time > horizon) ||
                   (record->type == RECORD_SAMPLE && record->time >= horizon);
    if (is_past)
        ingest_apply(&aggregator->ingest, &(struct record){.type = RECORD_TICK, .time = horizon});
    return is_past;
}

/* Returns whether it applied them all. */
static bool apply_batch(struct aggregator *aggregator, const void *const *records, size_t count)
{
    struct ingest *ingest = &aggregator->ingest;
    bool has_horizon = aggregator->horizon < FOREVER && !aggregator->is_quitting;
    sample_prefetch(ingest, records, count);
    for (size_t i = 0; i < count; i++) {
        const struct record *record = records[i];
        if (has_horizon && stops_short_of(aggregator, record))
            return false;
        if (i + 1 < count && record_has_lent_copy(records[i + 1]))
            trace_prefetch_copy(ingest, records[i + 1]);
        ingest_apply(ingest, record);
        if (ingest->observer)
            ingest->observer->hear(ingest->observer, ingest, record);
        bool is_large = record->size > LARGE_RECORD || record_has_lent_copy(record);
        queue_pop(aggregator->queue);
        if (is_large) {
            history_check(ingest);
            if (is_ahead(aggregator))
                return false;
        }
    }
    history_check(ingest);
    return true;
}

/* Returns whether more may be waiting. */
static bool apply_records(struct aggregator *aggregator)
{
    struct profile *profile = &aggregator->ingest.profile;
    const void *records[TABLE_BATCH];
    for (size_t batch = 0; batch < RECORDS_AT_ONCE / TABLE_BATCH; batch++) {
        if (aggregator->is_quitting && profile->log)
            log_clear(&aggregator->ingest);
        size_t count =
            is_ahead(aggregator) ? 0 : queue_peek(aggregator->queue, records, TABLE_BATCH);
        /* A second batch is the sign of a long run of records. */
        if (batch == 1 && count)
            table_warm(&aggregator->ingest.paths, 16UL * TABLE_BATCH);
        if (!count || !apply_batch(aggregator, records, count))
            return false;
    }
    return true;
}

static bool is_downloading(const struct aggregator *aggregator)
{
    return downloads_are_busy(aggregator->ingest.loader.downloads);
}

static bool is_naming(struct aggregator *aggregator)
{
    return ingest_is_naming(&aggregator->ingest) ||
           (aggregator->baseline && ingest_is_naming(aggregator->baseline));
}

/* Whether names have come that some client's last answer went without. */
static bool take_owed_names(struct aggregator *aggregator)
{
    bool any = false;
    for (size_t i = 0; i < aggregator->clients->len; i++) {
        struct client *client = aggregator->clients->pdata[i];
        if ((client->owes_names && !is_naming(aggregator)) ||
            (client->owes_downloads && !is_downloading(aggregator))) {
            client->owes_names = client->owes_downloads = false;
            any = true;
        }
    }
    return any;
}

static void note_progress(struct aggregator *aggregator)
{
    const struct profile *profile = &aggregator->ingest.profile;
    uint64_t now = profile_now(profile);
    /* In its first second a run is shown as often as it can be. */
    uint64_t refreshed = profile->ending || now <= SECOND ? now : now - now % aggregator->refresh;
    /* A file's time races by, and every refresh would go over all of it again. */
    if (profile->source->is_recorded && !profile->ending && clock_now() < aggregator->progress_due)
        refreshed = aggregator->refreshed;
    else if (profile->source->is_recorded && refreshed > aggregator->refreshed)
        aggregator->progress_due = clock_now() + SECOND / 4;
    bool names_came = take_owed_names(aggregator);
    if (refreshed > aggregator->refreshed || names_came)
        aggregator->revision++;
    aggregator->refreshed = MAX(aggregator->refreshed, refreshed);
}

/* Once the run has ended, nothing else would make a download's progress show. Returns when next. */
static uint64_t show_progress(struct aggregator *aggregator)
{
    if (!aggregator->ingest.profile.ending || !is_downloading(aggregator))
        return FOREVER;
    if (clock_now() >= aggregator->progress_due) {
        aggregator->revision++;
        aggregator->progress_due = clock_now() + SECOND;
    }
    return aggregator->progress_due;
}

static void track_field(struct details *details, const struct field *field)
{
    for (size_t i = 0; i < details->tracked_count; i++)
        if (details->tracked[i] == field)
            return;
    if (field && details->tracked_count < MAX_TRACKED_FIELDS)
        details->tracked[details->tracked_count++] = field;
}

/* Whoever times block requests will ask, now or of a saved file, on which device they were. */
static void track_requests(struct details *details, const struct source *source)
{
    const struct event_kind *issues = source_timed_requests(source, 0);
    if (!issues)
        return;
    track_field(details, issues->request_fields.device);
    track_field(details, issues->request_fields.rwbs);
}

static void track_fields(struct details *details, const struct query *query)
{
    for (size_t i = 0; i < query->filter_count; i++)
        track_field(details, query->filters[i].key->field);
    for (size_t i = 0; i < query->key_count; i++)
        track_field(details, query->keys[i]->field);
}

static bool groups_by_field(const struct query *query)
{
    for (size_t i = 0; i < query->key_count; i++)
        if (query->keys[i]->field)
            return true;
    return false;
}

/* The first query's fields are always tracked. The rest of the room goes to those now on view. */
static void retrack_fields(struct aggregator *aggregator)
{
    struct details *details = &aggregator->ingest.profile.details;
    details->tracked_count = details->lasting_count;
    for (size_t i = 0; i < aggregator->clients->len; i++) {
        const struct client *client = aggregator->clients->pdata[i];
        if (groups_by_field(&client->query))
            track_fields(details, &client->query);
    }
}

/* The time that the profile must reach for the query. A report on a file waits for its baseline. */
static uint64_t due_time(const struct aggregator *aggregator, const struct query *query)
{
    bool waits = aggregator->asking != ASKS_ANYTHING &&
                 aggregator->ingest.profile.source->is_recorded && !aggregator->baseline;
    return MAX(query->end, waits ? query->baseline.to : 0);
}

/* A report never goes back, so what lies before its query has been reported or never will be. */
static void follow_report(struct aggregator *aggregator, const struct query *query)
{
    struct profile *profile = &aggregator->ingest.profile;
    struct retention *retention = &aggregator->ingest.retention;
    /* The run may end early in this interval, and the last window reaches back from there. */
    uint64_t reach = query->span + aggregator->refresh + profile->cadence.slice;
    bool slides = aggregator->asking == ASKS_INTERVALS && query->span < FOREVER;
    retention->unreported = MAX(query->floor, slides ? clock_span(reach, query->end) : 0);
    retention->forgets_reported = !query->baseline.to;
    retention->most_cells = query->most_cells;
    aggregator->horizon = FOREVER;
    uint64_t due = due_time(aggregator, query);
    if (aggregator->asking == ASKS_INTERVALS && profile->source->is_recorded && due < FOREVER) {
        const struct cadence *cadence = &profile->cadence;
        aggregator->horizon = cadence_next(cadence, cadence->start + due - 1) - cadence->start;
    }
}

/* Hosts send only the detail that is looked at. */
static void tell_hosts(const struct profile *profile, const struct query *query)
{
    bool with_lines = false;
    for (size_t i = 0; i < query->key_count; i++)
        with_lines |= query->keys[i]->needs_lines && query->shape == SHAPE_ROWS;
    g_autoptr(GString) fields = g_string_new(NULL);
    for (size_t i = 0; i < profile->details.tracked_count; i++)
        g_string_append_printf(fields, i ? ",%s" : "%s", profile->details.tracked[i]->name);
    profile->source->want_detail(profile->source, with_lines, fields->str);
}

static void take_queries(struct aggregator *aggregator)
{
    for (struct posted_query *posted; (posted = mailbox_take(&aggregator->queries));
         g_free(posted)) {
        const struct query *query = &posted->query;
        if (!posted->client->is_served)
            g_ptr_array_add(aggregator->clients, posted->client);
        client_take_query(posted->client, &aggregator->ingest, query);
        if (groups_by_field(query))
            retrack_fields(aggregator);
        if (aggregator->ingest.profile.source->want_detail)
            tell_hosts(&aggregator->ingest.profile, query);
        if (query->may_download)
            downloads_allow(aggregator->ingest.loader.downloads);
        if (query->may_download && aggregator->baseline)
            downloads_allow(aggregator->baseline->loader.downloads);
        if (aggregator->asking != ASKS_ANYTHING && posted->client == aggregator->main_client)
            follow_report(aggregator, query);
    }
}

static bool is_due(const struct aggregator *aggregator, const struct query *query)
{
    const struct profile *profile = &aggregator->ingest.profile;
    if (due_time(aggregator, query) > profile_now(profile) && !profile->ending)
        return false;
    /* An event that has just been added may still be on its way through the queue. */
    if (query->event >= profile->source->event_count)
        return false;
    /* At the horizon nothing newer will come. */
    return (aggregator->revision && query->seen != aggregator->revision) ||
           profile_now(profile) >= aggregator->horizon;
}

/* Returns when to try again, if nothing else happens first. */
static uint64_t answer_if_due(struct aggregator *aggregator, struct client *client)
{
    const struct query *query = &client->query;
    const struct profile *profile = &aggregator->ingest.profile;
    bool takes_log = profile->log && client == aggregator->main_client;
    if (!client->is_waiting)
        return FOREVER;
    bool is_log_stale = takes_log && aggregator->streams_samples && !profile->ending &&
                        log_began_before(profile, aggregator->refreshed);
    if (is_log_stale || (takes_log && log_has_part(profile)))
        log_prepare_part(&aggregator->ingest);
    else if (!is_due(aggregator, query))
        return FOREVER;
    if (!client->due_since)
        client->due_since = clock_now();
    uint64_t deadline = client->due_since + query->patience;
    bool may_wait = clock_now() < deadline;
    if (may_wait && is_naming(aggregator))
        return deadline;
    /* An answer can show that more must be read. */
    struct snapshot *snapshot =
        client_serve(client, &aggregator->ingest, aggregator->baseline, aggregator->refreshed);
    if (may_wait && snapshot->names_pending) {
        snapshot_free(snapshot);
        return deadline;
    }
    snapshot->revision = aggregator->revision;
    client->owes_names = snapshot->names_pending;
    client->owes_downloads = snapshot->downloads_pending;
    client->is_waiting = false;
    /* The next interval starts where this one really ended. */
    if (aggregator->asking == ASKS_INTERVALS)
        client->hold.pins[0] = snapshot->to;
    mailbox_post(&client->answers, snapshot);
    if (!takes_log)
        return FOREVER;
    log_clear(&aggregator->ingest);
    return 0; /* records have been waiting for that */
}

void *aggregator_run(void *argument)
{
    enum {
        RECORDS,
        QUERIES,
        NAMES,
        JIT_NAMES,
        RUNTIMES,
        CGROUPS,
        PROCESSES,
        BASELINE_LINES,
        QUIT,
        BELLS
    };
    struct aggregator *aggregator = argument;
    struct pollfd bells[BELLS] = {
        [RECORDS].fd = queue_bell(aggregator->queue),
        [QUERIES].fd = aggregator->queries.bell,
        [NAMES].fd = aggregator->ingest.loader.done.bell,
        [JIT_NAMES].fd = aggregator->ingest.jits.done.bell,
        [RUNTIMES].fd = aggregator->ingest.runtimes.done.bell,
        [CGROUPS].fd = aggregator->ingest.cgroups.done.bell,
        [PROCESSES].fd = aggregator->ingest.identities.done.bell,
        [BASELINE_LINES].fd = aggregator->baseline ? aggregator->baseline->loader.done.bell : -1,
        [QUIT].fd = aggregator->quit_bell,
    };
    /* The reader may be waiting for room, so the queue is read to its end even when quitting. */
    for (uint64_t wake = 0; !aggregator->is_quitting || !aggregator->ingest.profile.ending;) {
        sleep_on_any(bells, BELLS, wake);
        if (bells[QUIT].revents) {
            bells[QUIT].fd = -1;
            aggregator->is_quitting = true;
        }
        if (bells[RECORDS].revents)
            bell_silence(bells[RECORDS].fd);
        take_queries(aggregator);
        bool more = apply_records(aggregator);
        ingest_collect(&aggregator->ingest);
        if (aggregator->baseline)
            ingest_collect(aggregator->baseline);
        note_progress(aggregator);
        wake = show_progress(aggregator);
        for (size_t i = 0; i < aggregator->clients->len; i++) {
            uint64_t due = answer_if_due(aggregator, aggregator->clients->pdata[i]);
            wake = MIN(wake, due);
        }
        if (more)
            wake = 0;
    }
    return NULL;
}

/* The longest slice, up to a second, that both the refresh and the window are whole numbers of. */
uint64_t engine_slice(const struct engine_settings *settings)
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

void aggregator_init(struct aggregator *aggregator, struct source *source,
                     const struct engine_settings *settings, struct ingest *baseline,
                     struct client *main_client)
{
    bool waits_for_query = settings->asking != ASKS_ANYTHING && source->is_recorded;
    *aggregator = (struct aggregator){
        .queue = queue_new(source->queue_size),
        .quit_bell = bell_new(),
        .baseline = baseline,
        .main_client = main_client,
        .clients = g_ptr_array_new(),
        .asking = settings->asking,
        .streams_samples = settings->streams_samples,
        .refresh = settings->refresh,
        .horizon = waits_for_query ? 0 : FOREVER,
    };
    mailbox_init(&aggregator->queries);

    bool slides = settings->window != FOREVER;
    size_t budget = source->fill && !settings->thins_whole_files ? 0 : settings->history;
    struct retention retention = {
        .keeps_unreported = settings->asking == ASKS_INTERVALS,
        .recent = settings->refresh + (slides ? settings->window : 0),
    };
    ingest_init(&aggregator->ingest, source, engine_slice(settings), budget, retention);
    aggregator->ingest.observer = settings->observer;
    if (source->is_live && !settings->ignores_runtimes)
        runtimes_follow(&aggregator->ingest.runtimes, source);

    struct profile *profile = &aggregator->ingest.profile;
    bool asks_only_totals = !settings->history || settings->asking == ASKS_WHOLE_RUN;
    profile->store.holds_back =
        asks_only_totals && !slides && !source->fill && !source_holds_bytes(source);
    if (settings->logs_samples && !source->fill)
        profile->log = sample_log_new();
    struct identities *identities = &aggregator->ingest.identities;
    identities->follows_rows = settings->asking == ASKS_ANYTHING;
    if (!settings->first_query)
        return;
    identities->follows_samples = source->is_live && query_needs_identities(settings->first_query);
    identities->follows_parents = identities->follows_samples || !settings->is_only_query;
    track_fields(&profile->details, settings->first_query);
    track_requests(&profile->details, source);
    profile->details.lasting_count = profile->details.tracked_count;
    /* A recording, and the states of threads, need every sample's own task and stack. */
    if (!settings->is_only_query || settings->observer || source_has_detail(source, DETAIL_STATE))
        return;
    struct ignored ignored = query_ignores(settings->first_query);
    profile->ignored = settings->is_for_tree
                           ? (struct ignored){.cpus = ignored.cpus, .cgroups = ignored.cgroups}
                           : ignored;
}

bool aggregator_destroy(struct aggregator *aggregator)
{
    mailbox_destroy(&aggregator->queries, g_free);
    g_ptr_array_unref(aggregator->clients);
    queue_free(aggregator->queue);
    close(aggregator->quit_bell);
    return ingest_destroy(&aggregator->ingest);
}
