/* Saves snapshots under names of their own, on a thread, so that neither keys nor samples wait. */
#pragma once

#include "engine/base/worker.h"
#include "tui/run.h"

struct saver {
    struct worker *worker;
    struct mailbox done; /* its bell rings when a save has ended */
    size_t unfinished;
};

/* How a save ended: with a path, or else with an error. */
struct saved {
    char *path;
    struct error error;
};

void saver_init(struct saver *saver);
/* Every save must have been taken. */
void saver_destroy(struct saver *saver);

/* For everything from `from` on that the command line's lists of names let through. */
struct query saver_query(const struct run *run, uint64_t from);
/* Takes over the answer to such a query. No file is ever replaced. */
void saver_start(struct saver *saver, struct snapshot *snapshot, const char *folder);
/* False when none has ended by `deadline`. The caller frees the path. */
bool saver_take(struct saver *saver, struct saved *saved, uint64_t deadline);
