#include "engine/engine.h"

#include <malloc.h>
#include <unistd.h>

#include "engine/aggregator.h"
#include "engine/base/bell.h"
#include "engine/base/worker.h"
#include "engine/capture/live.h"
#include "engine/serving.h"

struct engine {
    struct source *source;
    struct aggregator aggregator;
    struct engine *baseline; /* or NULL */
    GPtrArray *clients;      /* the first is the main one */
    int stop_bell;           /* tells the reader thread to end the run */
    pthread_t reader_thread, aggregation_thread;
    bool has_threads;
};

static void *read_source(void *argument)
{
    struct engine *engine = argument;
    struct aggregator *aggregator = &engine->aggregator;
    if (engine->source->run)
        engine->source->run(engine->source, aggregator->queue, &aggregator->ingest.profile.cadence,
                            engine->stop_bell);
    return NULL;
}

/* Each large snapshot would otherwise be handed back to the kernel and faulted in again. */
static void keep_spare_memory(size_t history)
{
    size_t spare = CLAMP(history ? history / 2 : SIZE_MAX, 4 << 20, 32 << 20);
    mallopt(M_MMAP_THRESHOLD, (int)MIN(spare / 2, 8 << 20));
    mallopt(M_TRIM_THRESHOLD, (int)spare);
}

struct engine *engine_start(struct source *source, const struct engine_settings *settings,
                            struct error *error)
{
    keep_spare_memory(settings->history);
    struct engine *engine = g_new0(struct engine, 1);
    struct aggregator *aggregator = &engine->aggregator;
    engine->source = source;
    engine->baseline = settings->baseline;
    engine->stop_bell = bell_new();
    engine->clients = g_ptr_array_new_with_free_func((GDestroyNotify)client_free);
    struct ingest *baseline = engine->baseline ? &engine->baseline->aggregator.ingest : NULL;
    aggregator_init(aggregator, source, settings, baseline, engine_connect(engine));
    if (source->fill) {
        if (!source->fill(source, &aggregator->ingest, error)) {
            engine_free(engine);
            return NULL;
        }
        aggregator->ingest.profile.ending = ENDING_STOPPED;
    } else {
        bool is_for_screen = settings->asking == ASKS_ANYTHING && settings->first_query;
        loader_prepare(&aggregator->ingest.loader, is_for_screen);
    }
    engine->has_threads = true;
    engine->aggregation_thread = thread_start("viewer-engine", aggregator_run, aggregator);
    engine->reader_thread = thread_start("viewer-reader", read_source, engine);
    return engine;
}

void engine_expect_runtimes(struct capture_request *request)
{
    request->walker_for = runtimes_walker_for;
}

struct source *engine_open_live(const struct capture_request *request, struct error *error)
{
    struct source *source = live_open(request, error);
    if (source) {
        source->add_derived_kinds = trackers_declare;
        trackers_declare(source->kinds);
        source_set_kinds(source, source->kinds);
    }
    return source;
}

struct engine *engine_load(struct source *source, struct error *error)
{
    const struct engine_settings settings = {.refresh = SECOND, .window = FOREVER};
    struct engine *engine = engine_start(source, &settings, error);
    if (engine) {
        client_ask(engine_main_client(engine),
                   &(struct query){.end = FOREVER, .patience = FOREVER});
        snapshot_free(client_answer(engine_main_client(engine), FOREVER));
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
    bell_ring(engine->aggregator.quit_bell);
    pthread_join(engine->reader_thread, NULL);
    pthread_join(engine->aggregation_thread, NULL);
}

static void free_alone(struct engine *engine)
{
    engine_finish(engine);
    bool is_idle = aggregator_destroy(&engine->aggregator);
    /* A worker that is stuck may be in one of a live source's functions. */
    if (is_idle || !engine->source->is_live)
        engine->source->destroy(engine->source);
    close(engine->stop_bell);
    if (is_idle) {
        g_ptr_array_unref(engine->clients);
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
    return engine->clients->pdata[0];
}

struct client *engine_connect(struct engine *engine)
{
    struct client *client = client_new(&engine->aggregator.queries);
    g_ptr_array_add(engine->clients, client);
    return client;
}

bool engine_want_stacks(struct engine *engine, bool wanted)
{
    if (engine->source->want_stacks)
        engine->source->want_stacks(engine->source, wanted);
    return engine->source->want_stacks != NULL;
}

void engine_want_host_stacks(struct engine *engine, uint64_t host, bool wanted)
{
    engine->source->want_host_stacks(engine->source, host, wanted);
}

bool engine_add_events(struct engine *engine, const struct event_addition *addition,
                       struct event_range *numbers, struct error *error)
{
    if (!engine->source->add_events)
        return error_set(error, "events can be added only to a live run");
    return engine->source->add_events(engine->source, addition, numbers, error);
}

const struct source *engine_source_with(const struct engine *engine, struct event_range numbers)
{
    const struct source *source = engine->source;
    while (source->event_count < numbers.first + numbers.count)
        source = source->next;
    return source;
}

bool engine_remove_events(struct engine *engine, size_t number, struct error *error)
{
    if (!engine->source->remove_events)
        return error_set(error, "events can be removed only from a live run");
    return engine->source->remove_events(engine->source, number, error);
}
