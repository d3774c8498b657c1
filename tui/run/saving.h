/*
 * Saves the profile in files of new names. A save is a client of the engine and has a thread, so
 * that neither keys, nor the screen's queries, nor samples wait for it.
 */
#pragma once

#include "engine/base/worker.h"
#include "tui/run/run.h"

struct saver {
    const struct run *run;
    struct client *client; /* the worker's */
    struct worker *worker;
    struct mailbox done; /* its bell rings when a save has ended */
    size_t unfinished;
    struct spike spike; /* the latest, which saves mark if it is in their range */
};

/* How a save ended: with a path, or else with an error. */
struct saved {
    char *path;
    struct error error;
};

/* Connects to the run's engine as a further client. The thread starts with the first save. */
void saver_init(struct saver *saver, const struct run *run);
/* Ends the thread. Every save must have been taken. */
void saver_destroy(struct saver *saver);

/*
 * Saves everything from `from` on that the command line's lists of names let through. No file is
 * ever replaced. Saves take turns, since there is memory for one copy of the history.
 */
void saver_start(struct saver *saver, uint64_t from, const char *folder);
/* The same with the processes' command lines, which are otherwise saved only if -s names them. */
void saver_start_with_cmdlines(struct saver *saver, uint64_t from, const char *folder);
/*
 * Gives the outcome of the oldest save, or returns false when none is under way or none has ended
 * by `deadline`. The caller frees the path.
 */
bool saver_take(struct saver *saver, struct saved *saved, uint64_t deadline);
