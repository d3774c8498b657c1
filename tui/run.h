/* One run of viewer: what a front end is given to work with. */
#pragma once

#include "engine/engine.h"
#include "tui/command.h"
#include "tui/options.h"
#include "tui/question.h"

struct run {
    const struct options *options;
    struct question question;
    struct engine *engine;
    struct command command;
    int signals; /* a signalfd */
};

/* Blocks the signals that front ends handle. Threads started later inherit that. */
void run_catch_signals(struct run *run, bool on_screen);
/* The next signal, or 0. The end of the command stops the engine, and is not passed on. */
int run_take_signal(struct run *run);
