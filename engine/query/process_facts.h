/* What a snapshot says about the process of a row: who it is, when it ran, and what it uses. */
#pragma once

#include <math.h>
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
    uint32_t parent;                           /* in a process tree, its row + 1; or 0 */

    uint64_t started; /* its birth or exec, since the start of the run; 0 if that was earlier */
    uint64_t ended;   /* likewise; 0 while it lives */
    double busy_cpus; /* how many the whole target kept busy between the two; or NAN */
    struct process_usage usage;
};

enum { BUSY_POINTS = 2048 };

/* The target's time on CPUs, in equal steps from the start of the run. */
struct busy_cpus {
    uint64_t step;
    double time_before[BUSY_POINTS + 1]; /* the sum of all earlier steps */
};

/* How many CPUs were busy, on average, in the steps that the span touches. NAN without `busy`. */
static inline double busy_cpus_between(const struct busy_cpus *busy, uint64_t from, uint64_t to)
{
    if (!busy)
        return NAN;
    size_t first = MIN(from / busy->step, BUSY_POINTS - 1);
    size_t end = CLAMP((to + busy->step / 2) / busy->step, first + 1, BUSY_POINTS);
    return (busy->time_before[end] - busy->time_before[first]) / (double)(end - first) /
           (double)busy->step;
}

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
