/* One run of viewer: what a front end is given to work with. */
#pragma once

#include "engine/engine.h"
#include "engine/formats/recorder.h"
#include "tui/command.h"
#include "tui/options.h"
#include "tui/first_query.h"

struct run {
    const struct options *options;
    struct first_query first_query;
    struct source *source;
    struct engine *engine;
    struct recorder *recorder;
    struct command command;
    bool was_interrupted;
    int signals; /* readable while there is one to take */
};

bool run_viewer(const struct options *options, struct error *error);
/* The next signal, or 0. The end of the command stops the engine, and is not passed on. */
int run_take_signal(struct run *run);
/* Fails if this answer shows that --time or --baseline names a range that the profile lacks. */
bool run_check_ranges(const struct run *run, const struct snapshot *snapshot, struct error *error);
