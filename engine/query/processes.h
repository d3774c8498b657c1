/* Gathers the facts about the processes of a snapshot's rows. */
#pragma once

#include "engine/query/grouping.h"

struct row_processes {
    GArray *rows; /* struct row_process; NULL unless the query's rows have processes */
};

void row_processes_init(struct row_processes *processes, const struct query *query);
/* Notes that the row has samples of the task. `rows` must not be NULL. */
void row_processes_add(struct row_processes *processes, size_t row, const struct task *task);
/*
 * Gives the snapshot its `processes` and `busy_cpus`, and frees what was gathered. Those that a
 * front end is likely to show are wanted. A process tree gains rows, and totals of subtrees.
 */
void row_processes_finish(struct row_processes *processes, struct grouping *grouping,
                          const struct selection *selection);
