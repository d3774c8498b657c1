/* A thread for work that may block on a file. Jobs run in order and then go back to their owner. */
#pragma once

#include <stdbool.h>

#include "engine/base/mailbox.h"

/* The first member of a larger structure that holds the job's input and output. */
struct job {
    void (*run)(struct job *job);    /* on the worker's thread */
    void (*finish)(struct job *job); /* on the owner's thread; frees the job */
};

pthread_t thread_start(const char *name, void *(*main)(void *), void *argument);

struct worker;

/* Jobs that have run arrive in `done`. The thread starts with the first job. */
struct worker *worker_new(const char *name, struct mailbox *done);
void worker_submit(struct worker *worker, struct job *job);
/*
 * Runs the jobs that are left and frees the worker. False when a job is stuck, on a dead file
 * server say: then the thread lives on, and the caller must leave alone all that jobs point to.
 */
bool worker_stop(struct worker *worker);

/* Finishes every job in `done`. */
void jobs_finish(struct mailbox *done);
