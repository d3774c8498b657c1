#include "engine/engine.h"

#include <malloc.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/base/worker.h"
#include "engine/profile/sample.h"

/* Between two looks at the mailbox, so that keys are answered during a storm of records. */
enum { RECORDS_AT_ONCE = 16 * 1024 };

struct engine {
    struct source *source;
    struct queue *queue;
    struct mailbox queries, answers;
    int stop_bell, quit_bell;
    pthread_t reader, aggregator;
    bool has_threads;
    struct engine *baseline;
    uint64_t refresh;

    /* The aggregation thread's. */
    struct profile profile;
    struct query *query; /* not answered yet */
    uint64_t due_since;  /* when only names were keeping it, or 0 */
    uint64_t refreshed;  /* the end of the latest refresh */
    size_t first_fields;
    uint64_t revision, progress_due;
    bool owes_names, owes_downloads; /* the last answer went without some */
};

static void *read_source(void *argument)
{
    struct engine *engine = argument;
    if (engine->source->run)
        engine->source->run(engine->source, engine->queue, &engine->profile.cadence,
                            engine->stop_bell);
    return NULL;
}

/* Returns whether more may be waiting. */
static bool apply_records(struct engine *engine)
{
    struct profile *profile = &engine->profile;
    const void *records[TABLE_BATCH];
    for (size_t batch = 0; batch < RECORDS_AT_ONCE / TABLE_BATCH; batch++) {
        size_t count = queue_peek(engine->queue, records, TABLE_BATCH);
        if (!count)
            return false;
        if (batch == 1)
            table_warm(&profile->paths, 16UL * TABLE_BATCH);
        sample_prefetch(profile, records, count);
        for (size_t i = 0; i < count; i++) {
            profile_apply(profile, records[i]);
            if (profile->tap)
                profile->tap->hear(profile->tap, profile, records[i]);
            queue_pop(engine->queue);
        }
    }
    return true;
}

static bool is_downloading(const struct profile *profile)
{
    return downloads_are_busy(profile->loader.downloads);
}

static void note_progress(struct engine *engine)
{
    const struct profile *profile = &engine->profile;
    uint64_t now = profile_now(profile);
    uint64_t refreshed = profile->ending || now <= SECOND ? now : now - now % engine->refresh;
    /* A file's time races by, and every refresh would go over all of it again. */
    if (profile->source->is_recorded && !profile->ending && clock_now() < engine->progress_due)
        refreshed = engine->refreshed;
    else if (profile->source->is_recorded && refreshed > engine->refreshed)
        engine->progress_due = clock_now() + SECOND / 4;
    bool names_came = (engine->owes_names && !profile_is_naming(profile)) ||
                      (engine->owes_downloads && !is_downloading(profile));
    if (refreshed > engine->refreshed || names_came)
        engine->revision++;
    engine->refreshed = MAX(engine->refreshed, refreshed);
    if (names_came)
        engine->owes_names = engine->owes_downloads = false;
}

/* Once the run has ended, nothing else would make a download's progress show. Returns when next. */
static uint64_t show_progress(struct engine *engine)
{
    if (!engine->profile.ending || !is_downloading(&engine->profile))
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
    struct details *details = &engine->profile.details;
    for (size_t i = 0; i < query->key_count; i++) {
        if (query->keys[i]->field) {
            details->tracked_count = engine->first_fields;
            track_fields(details, query);
        }
    }
}

static void take_query(struct engine *engine)
{
    for (struct query *query; (query = mailbox_take(&engine->queries));) {
        g_free(engine->query);
        engine->query = query;
        engine->due_since = 0;
        retrack_fields(engine, query);
        const uint64_t pins[PINS] = {query->end,
                                     MAX(query->floor, clock_span(query->span, query->end)),
                                     query->baseline.from, query->baseline.to};
        if (query->shape != SHAPE_ARCHIVE)
            memcpy(engine->profile.retention.pinned, pins, sizeof pins);
    }
}

/* Returns when to try again, if nothing else happens first. */
static uint64_t answer_if_due(struct engine *engine)
{
    const struct query *query = engine->query;
    struct profile *profile = &engine->profile;
    if (!query || query->seen == engine->revision || !engine->revision ||
        (query->end > profile_now(profile) && !profile->ending))
        return FOREVER;
    if (!engine->due_since)
        engine->due_since = clock_now();
    uint64_t deadline = engine->due_since + query->patience;
    bool may_wait = clock_now() < deadline;
    if (may_wait && profile_is_naming(profile))
        return deadline;
    /* Taking a snapshot can show that more must be read. */
    struct snapshot *snapshot = snapshot_take(profile, query, engine->refreshed);
    if (may_wait && snapshot->names_pending) {
        snapshot_free(snapshot);
        return deadline;
    }
    snapshot->revision = engine->revision;
    engine->owes_names = snapshot->names_pending;
    engine->owes_downloads = snapshot->downloads_pending;
    mailbox_post(&engine->answers, snapshot);
    g_clear_pointer(&engine->query, g_free);
    return FOREVER;
}

static void *aggregate(void *argument)
{
    enum { RECORDS, QUERIES, NAMES, JIT_NAMES, BASELINE_LINES, QUIT, BELLS };
    struct engine *engine = argument;
    struct pollfd bells[BELLS] = {
        [RECORDS].fd = queue_bell(engine->queue),
        [QUERIES].fd = engine->queries.bell,
        [NAMES].fd = engine->profile.loader.done.bell,
        [JIT_NAMES].fd = engine->profile.jits.done.bell,
        [BASELINE_LINES].fd = engine->baseline ? engine->baseline->profile.loader.done.bell : -1,
        [QUIT].fd = engine->quit_bell,
    };
    /* The reader may be waiting for room, so the queue is read to its end even when quitting. */
    for (uint64_t wake = 0; bells[QUIT].fd >= 0 || !engine->profile.ending;) {
        sleep_on_any(bells, BELLS, wake);
        if (bells[QUIT].revents)
            bells[QUIT].fd = -1;
        if (bells[RECORDS].revents)
            bell_silence(bells[RECORDS].fd);
        take_query(engine);
        bool more = apply_records(engine);
        profile_collect(&engine->profile);
        if (engine->baseline)
            profile_collect(&engine->baseline->profile);
        note_progress(engine);
        uint64_t progress_due = show_progress(engine), answer_due = answer_if_due(engine);
        wake = more ? 0 : MIN(progress_due, answer_due);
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
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    struct engine *engine = g_new0(struct engine, 1);
    engine->source = source;
    engine->queue = queue_new(source->queue_size);
    engine->stop_bell = bell_new();
    engine->quit_bell = bell_new();
    engine->refresh = settings->refresh;
    mailbox_init(&engine->queries);
    mailbox_init(&engine->answers);
    struct retention retention = {.budget = settings->history,
                                  .recent = settings->refresh +
                                            (settings->window == FOREVER ? 0 : settings->window)};
    profile_init(&engine->profile, source, choose_slice(settings), retention);

    engine->profile.store.holds_back =
        !settings->history && settings->window == FOREVER && !source->fill;
    if (settings->question)
        track_fields(&engine->profile.details, settings->question);
    engine->first_fields = engine->profile.details.tracked_count;
    engine->baseline = settings->baseline;
    engine->profile.baseline = settings->baseline ? &settings->baseline->profile : NULL;
    engine->profile.tap = settings->tap;
    if (settings->is_only_question && settings->question && !settings->tap &&
        !engine->profile.has_off_cpu)
        engine->profile.ignored = query_ignores(settings->question);
    if (settings->logs_samples && !source->fill)
        engine->profile.log = g_array_new(FALSE, FALSE, sizeof(struct logged_sample));
    if (source->fill && !source->fill(source, &engine->profile, error)) {
        engine_free(engine);
        return NULL;
    }
    engine->profile.ending = source->fill ? ENDING_STOPPED : ENDING_NONE;
    engine->has_threads = true;
    engine->aggregator = thread_start("viewer-engine", aggregate, engine);
    engine->reader = thread_start("viewer-reader", read_source, engine);
    return engine;
}

struct engine *engine_load(struct source *source, struct error *error)
{
    struct engine *engine =
        engine_start(source, &(struct engine_settings){SECOND, FOREVER, .history = 0}, error);
    if (engine) {
        engine_ask(engine, &(struct query){.end = FOREVER, .patience = FOREVER});
        snapshot_free(engine_answer(engine, FOREVER));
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
    mailbox_destroy(&engine->answers, (GDestroyNotify)snapshot_free);
    g_free(engine->query);
    bool is_idle = profile_destroy(&engine->profile);
    engine->source->destroy(engine->source);
    queue_free(engine->queue);
    close(engine->stop_bell);
    close(engine->quit_bell);
    if (is_idle)
        g_free(engine);
}

void engine_free(struct engine *engine)
{
    struct engine *baseline = engine->baseline;
    free_alone(engine);
    if (baseline)
        free_alone(baseline);
}

void engine_ask(struct engine *engine, const struct query *query)
{
    mailbox_post(&engine->queries, g_memdup2(query, sizeof *query));
}

int engine_bell(const struct engine *engine)
{
    return engine->answers.bell;
}

struct snapshot *engine_answer(struct engine *engine, uint64_t deadline)
{
    return mailbox_wait(&engine->answers, deadline);
}

bool engine_want_stacks(struct engine *engine, bool wanted)
{
    if (engine->source->want_stacks)
        engine->source->want_stacks(engine->source, wanted);
    return engine->source->want_stacks != NULL;
}
