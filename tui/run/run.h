/* One run of viewer: what a front end is given to work with. */
#pragma once

#include "engine/engine.h"
#include "engine/formats/recorder.h"
#include "tui/run/command.h"
#include "tui/run/first_query.h"
#include "tui/run/settings.h"

struct run {
    const struct options *options;
    struct first_query first_query;
    struct source *source;
    struct engine *engine;
    struct client *client; /* the engine's main one */
    struct recorder *recorder;
    struct command command;
    bool was_interrupted;
    int signals; /* readable while there is one to take */
};

/* Sets the engine up for a front end that takes each refresh once, and keeps no past. */
void run_ask_intervals(struct engine_settings *settings);

/* The next signal, or 0. The end of the command stops the engine, and is not passed on. */
int run_take_signal(struct run *run);
/* What a front end without a screen does while it waits for an answer. */
struct waiter {
    int bell; /* one more descriptor that ends a sleep, or -1 */
    /* Comes before each sleep, and returns the time at which that ends at the latest. */
    uint64_t (*before_sleep)(void *context);
    /* Comes for each signal that run_take_signal() gives. It may ask another query. */
    void (*on_signal)(void *context, int signal);
    void *context;
};

/* Asks the query of the run's client, and waits for an answer, which the caller frees. */
struct snapshot *run_ask(struct run *run, const struct query *query, const struct waiter *waiter);

/* Prints on standard error the notes that are not in `printed`, a set of strings, and adds them. */
void run_print_new_notes(const struct snapshot *snapshot, GHashTable *printed);

/* Fails if this answer shows that --time or --baseline names a range that the profile lacks. */
bool run_check_ranges(const struct run *run, const struct snapshot *snapshot, struct error *error);
