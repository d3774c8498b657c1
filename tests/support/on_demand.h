/* Runs a program that works when it is told to, and an engine that watches it. */
#pragma once

#include "engine/capture/capture.h"
#include "engine/engine.h"
#include "engine/formats/recorder.h"
#include "tests/support/process.h"

/* tests/fixtures/on_demand.c, running in a folder of its own. */
struct program {
    struct child *child;
    int pid;
    int in, out;
};

struct steady_work {
    uint64_t calls, cpu_time;
};

/* Returns once the program has done the work of each letter. */
void order(const struct program *program, const char *letters);
/* The program is started by its exec only once `before` has run in its shell. */
struct program start_program_after(const char *folder, const char *before);
/* Returns once it is running. */
struct program start_program(const char *folder);
/* `events` may be NULL. */
struct capture_request request_for(const struct program *program, const char *events);
/* It lasts until the test ends. Unless `recorder` is NULL, it records to $SCRATCH/data. */
struct engine *start_engine(struct capture_request request, struct recorder **recorder);
/* Removes the events that were added with that one. */
void remove_again(struct engine *engine, size_t number);
/* Returns once the events have been replaced. */
void set_stacks(struct engine *engine, bool wanted);
/* Ends the run, and returns all of it. Nothing may be missing from it. */
const struct snapshot *whole_run(struct engine *engine, const char *keys);
/* Ends what the letter s or b began. */
struct steady_work stop_steady_work(const struct program *program);
