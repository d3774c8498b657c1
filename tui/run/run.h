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

/* The next signal, or 0. The end of the command stops the engine, and is not passed on. */
int run_take_signal(struct run *run);
/* Fails if this answer shows that --time or --baseline names a range that the profile lacks. */
bool run_check_ranges(const struct run *run, const struct snapshot *snapshot, struct error *error);
