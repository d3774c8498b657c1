/* Runs tests/workloads/ledger.c, a job that measures its own truth, under viewer. */
#pragma once

#include "tests/support/reports.h"

struct ledger {
    struct child *child; /* whose output it prints to */
    int master, worker;
    struct json_object *books; /* once it has worked */
};

/* The command line that runs it. Any user may. */
const char *ledger_command(void);
/* Waits until the ledger that `child` runs is ready. */
struct ledger ledger_await(struct child *child);
void ledger_begin(void);
/* Waits until it has done its work, and reads its books. */
void ledger_await_books(struct ledger *ledger);
/* For sum_in(): the rows of one kind of task, 'w'orker, 'b'rief or 's'leeper, or '?' for all. */
const char *ledger_rows(const struct ledger *ledger, char letter);

/* Waits until a viewer's events are running. */
void await_watching(int viewer);
/* Makes a cgroup that goes when the test ends, and returns its folder. Skips where that fails. */
const char *make_cgroup(const char *name, bool in_version_1);
