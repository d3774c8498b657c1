/* A thread for work that may block on a file. Jobs run in order and then go back to their owner. */
#pragma once

#include <stdbool.h>

#include "engine/base/mailbox.h"

/* The first member of a larger structure that holds the job's input and output. */
struct job {
    void (*run)(struct job *job);    /* on the worker's thread */
    void (*finish)(struct job *job); /* on the owner's thread; frees the job */
};

/* Starts a joinable thread, whose `name` is static and has at most 15 bytes. Failure is fatal. */
pthread_t thread_start(const char *name, void *(*main)(void *), void *argument);

struct worker;

/*
 * Jobs that have run arrive in `done`. The thread starts with the first job. `name` and `done` must
 * outlive the worker.
 */
struct worker *worker_new(const char *name, struct mailbox *done);
/* Queues a job, which is the worker's until it arrives in `done`. Only the owner may call this. */
void worker_submit(struct worker *worker, struct job *job);
/*
 * Runs the jobs that are left and frees the worker. False when a job is stuck, on a dead file
 * server say: then the thread lives on, and the caller must leave alone all that jobs point to.
 */
bool worker_stop(struct worker *worker);

/* Calls `finish` for every job that is in `done` now, without waiting for more. */
void jobs_finish(struct mailbox *done);
/*
 * Waits for the next job in `done`, and calls its `finish`. False when none has come by `deadline`,
 * on clock_now(). To wait for some job, call this while that is unfinished and this returns true.
 */
bool jobs_finish_next(struct mailbox *done, uint64_t deadline);
