/* What a snapshot says about the process of a row: who it is, when it ran, and what it uses. */
#pragma once

#include <stdbool.h>

#include "engine/base/text.h"

/* As /proc had it at the end of the snapshot's range. Each is NAN where it is not known. */
struct process_usage {
    double resident_bytes;
    double resident_growth;       /* bytes a second */
    double read_rate, write_rate; /* bytes a second, from and to storage */
    double cpu_seconds;           /* since its birth */
};

/* A row of several processes has the facts of one, and the time from the first to the last. */
struct process_facts {
    uint64_t serial;         /* the id of its value of the key `pid`; 0 if the row has no process */
    int32_t pid, parent_pid; /* the second is 0 when it is not known */
    struct text *name;       /* NULL if the row has no process */
    struct text *cmdline, *user, *parent_name; /* each may be NULL */
    uint32_t parent;                           /* its index among the snapshot's, + 1; or 0 */

    uint64_t started; /* its birth or exec, since the start of the run; 0 if that was earlier */
    uint64_t ended;   /* likewise; 0 while it lives */
    double busy_cpus; /* how many the whole target kept busy between the two; or NAN */
    struct process_usage usage;
};

enum { BUSY_POINTS = 512 };

/* How many CPUs the target kept busy, in equal steps from the start of the run. */
struct busy_cpus {
    uint64_t step;
    float at[BUSY_POINTS];
};

/* Drops the texts of `count` facts, and frees the array. It accepts NULL. */
static inline void process_facts_free(struct process_facts *facts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_unref(facts[i].name);
        text_unref(facts[i].cmdline);
        text_unref(facts[i].user);
        text_unref(facts[i].parent_name);
    }
    g_free(facts);
}
