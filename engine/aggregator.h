/*
 * The aggregation thread. It takes records from the queue into the profile, and answers the
 * clients' queries in between. No other thread may touch the profile while it runs.
 */
#pragma once

#include "engine/base/queue.h"
#include "engine/engine.h"
#include "engine/ingest/ingest.h"

struct aggregator {
    /* Other threads write to these. */
    struct queue *queue;    /* of records, from the reader thread */
    struct mailbox queries; /* of struct posted_query */
    int quit_bell;          /* once it has rung, the thread ends at the end of the records */

    struct ingest ingest;
    struct ingest *baseline;    /* of a file that has been read to its end; or NULL */
    struct client *main_client; /* the one that `asking` speaks of */
    GPtrArray *clients;         /* all that have asked */
    enum asking asking;
    bool streams_samples;
    bool is_quitting;

    /* These count from the start of the run. */
    uint64_t refresh;   /* the length of a refresh */
    uint64_t refreshed; /* the end of the latest one */
    uint64_t horizon;   /* records from after this time wait in the queue; or FOREVER */

    uint64_t revision;     /* grows whenever the same query could get a better answer */
    uint64_t progress_due; /* when a file's or a download's progress is next shown */
};

/* `baseline` may be NULL. It stays the caller's, as do the source and the client. */
void aggregator_init(struct aggregator *aggregator, struct source *source,
                     const struct engine_settings *settings, struct ingest *baseline,
                     struct client *main_client);
/* The thread must have ended. False when the memory must stay, as for ingest_destroy(). */
bool aggregator_destroy(struct aggregator *aggregator);
/* The thread's function. Its argument is the aggregator. */
void *aggregator_run(void *argument);
