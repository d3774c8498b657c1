/*
 * The engine runs a source on the reader thread and keeps its profile on the aggregation thread.
 * Front ends ask it through clients, and share nothing else with it.
 */
#pragma once

#include "engine/client.h"

struct engine;
struct capture_request;

/* What the main client will ask about. The less that is, the less has to be kept. */
enum asking {
    ASKS_ANYTHING,
    ASKS_WHOLE_RUN, /* the window must be FOREVER */
    ASKS_ONE_RANGE, /* a file is not read until the first query has said which */
    ASKS_INTERVALS, /* in their order; they stay apart until asked for, and a file waits for that */
};

/* With no history and a window of FOREVER, only the whole run may be asked about. */
struct engine_settings {
    uint64_t refresh; /* how often a query that follows the present gets a new answer */
    uint64_t window;  /* the span that must slide exactly, or FOREVER */
    size_t history;   /* bytes for the samples and all that they refer to */
    const struct query *first_query; /* whose fields are kept from the start; may be NULL */
    struct engine *baseline;         /* from engine_load(), and taken over; or NULL */
    struct observer *observer;       /* or NULL */
    enum asking asking;
    bool thins_whole_files; /* `history` also holds for a file that fills the profile at once */
    bool logs_samples;     /* each answer takes the log so far, and comes early when that is long */
    bool streams_samples;  /* such an answer also comes with each refresh */
    bool ignores_runtimes; /* only the native view will be asked for */
    bool is_only_query;    /* no other will be asked, so what it has no use for can be left out */
    bool is_for_tree; /* that query is a tree of threads and stacks, with the first's filters */
};

/* Has the request load walkers for the programs that it names, before its first sample. */
void engine_expect_runtimes(struct capture_request *request);
/* The running kernel as a source, with the events that can be derived from its own. */
struct source *engine_open_live(const struct capture_request *request, struct error *error);

/* The length of the slices that these settings will give. */
uint64_t engine_slice(const struct engine_settings *settings);

/* Both take over the source. They fail only for a file that turns out to be damaged. */
struct engine *engine_start(struct source *source, const struct engine_settings *settings,
                            struct error *error);
/* Reads a file to its end, to be a baseline. */
struct engine *engine_load(struct source *source, struct error *error);
/* Ends the run. Queries are still answered. */
void engine_stop(struct engine *engine);
/* Ends the run and the threads. */
void engine_finish(struct engine *engine);
/* Finishes it, and frees it with its source, its baseline and its clients. */
void engine_free(struct engine *engine);

/* The client that the settings speak of. */
struct client *engine_main_client(struct engine *engine);
/* A further client, which lasts as long as the engine. Only for the thread that started it. */
struct client *engine_connect(struct engine *engine);
/* Turns stacks on or off. False when the source cannot change. */
bool engine_want_stacks(struct engine *engine, bool wanted);
/* The same for one of its hosts, by the id of its name. */
void engine_want_host_stacks(struct engine *engine, uint64_t host, bool wanted);
/*
 * Adds events to a live run, without a gap in the others. When it returns they are running, under
 * new `numbers`; a query about one of those is answered once the profile has it. An event for one
 * process is named NAME@PID, and a name that the run has had before gets #2, #3 and so on. If it
 * fails, nothing has changed. It waits for the reader thread, so the caller must not be holding up
 * the engine, as one does who leaves a full log of samples untaken.
 */
bool engine_add_events(struct engine *engine, const struct event_addition *addition,
                       struct event_range *numbers, struct error *error);
/*
 * The source that describes these events and those derived from them. Only for the thread that has
 * just added them. It lasts as long as the engine.
 */
const struct source *engine_source_with(const struct engine *engine, struct event_range numbers);
/*
 * Ends the events that were added together with event `number`, and waits in the same way. They
 * keep their numbers, their names and all that they have counted.
 */
bool engine_remove_events(struct engine *engine, size_t number, struct error *error);
