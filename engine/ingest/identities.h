/*
 * Has /proc read for the processes that somebody asks about. A thread of its own does that, and
 * nothing here waits for it.
 */
#pragma once

#include "engine/base/clock.h"
#include "engine/base/worker.h"
#include "engine/store/tasks.h"

#define SHORTEST_LOOKUP_INTERVAL (700 * MILLISECOND)

struct identities {
    struct tasks *tasks;
    bool is_live;         /* otherwise there is nothing to read */
    bool follows_samples; /* each process that has samples is asked about */
    bool follows_parents; /* so is each that forks */
    bool follows_rows;    /* so is each that a front end shows */
    struct worker *worker;
    struct mailbox done;
    struct identities_job *next; /* what has been asked since the last job was sent; or NULL */
    size_t under_way;            /* lookups */
    size_t awaited;              /* those of them without which an answer would be much poorer */
    GHashTable *user_names;      /* the worker's */
};

void identities_init(struct identities *identities, struct tasks *tasks, bool is_live);
/* See worker_stop(). */
bool identities_destroy(struct identities *identities);
/* Sends off what has been asked. The answers arrive as a job in `done`. */
void identities_send(struct identities *identities);

/* Asks who a process is, unless that has been asked before or it has ended. */
void identities_look_up(struct identities *identities, struct identity *identity);
/* Asks again, since a program can change its title and its user, unless it was asked just now. */
void identities_refresh(struct identities *identities, struct identity *identity, bool with_usage);

/* For each sample. A process that is heard from is looked up about once a second. */
static inline void identities_follow(struct identities *identities, struct process *process,
                                     uint64_t time)
{
    if (identities->follows_samples &&
        time >= process->identity->asked_at + SHORTEST_LOOKUP_INTERVAL)
        identities_refresh(identities, process->identity, false);
}
