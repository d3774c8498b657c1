/*
 * Reads the command line of each new program while it is still there. The kernel wakes nobody for
 * one record in a large ring, so a second, tiny ring on each CPU serves as a bell. It brings the
 * reader's next passes forward, and a worker reads /proc for the programs that they find alive.
 * Only the reader thread may use it.
 */
#pragma once

#include "engine/base/bell.h"
#include "engine/base/queue.h"
#include "engine/capture/target.h"
#include "engine/model/record.h"

struct exec_watch;

/* What it cannot open is done without: those programs are found at the usual passes. */
struct exec_watch *exec_watch_new(const struct target *target);
/* Accepts NULL. */
void exec_watch_free(struct exec_watch *watch);

/*
 * Fills in what the reader should sleep on, at most one descriptor a CPU, and returns how many.
 * `deadline` is brought forward if a pass is due sooner.
 */
size_t exec_watch_prepare_to_sleep(struct exec_watch *watch, struct pollfd *fds,
                                   uint64_t *deadline);
/* Whether it is about to bring the next pass forward. */
bool exec_watch_is_busy(const struct exec_watch *watch);
/* Call it after the sleep, with the same descriptors. */
void exec_watch_wake(struct exec_watch *watch, const struct pollfd *fds, size_t count);

/* Sends a RECORD_PROCESS for each program that has been read. Call it before a pass. */
void exec_watch_send(struct exec_watch *watch, struct queue *queue);
/* Takes note of one of the target's records. */
void exec_watch_hear(struct exec_watch *watch, const struct record *record);
/* Has the worker read the programs that are still there. Call it after a pass. */
void exec_watch_look(struct exec_watch *watch);
