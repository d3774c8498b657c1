/* The aggregation thread's side of a client: its query, and what is kept for its sake. */
#pragma once

#include "engine/client.h"
#include "engine/ingest/ingest.h"
#include "engine/names/code.h"

/* A query on its way to the aggregation thread. */
struct posted_query {
    struct client *client;
    struct query query;
};

struct client {
    struct mailbox *queries; /* the engine's, of struct posted_query */
    struct mailbox answers;

    /* The aggregation thread's. */
    bool is_served; /* it has asked before */
    bool is_waiting;
    struct query query;
    uint64_t due_since; /* when only names were keeping the answer, or 0 */
    struct hold hold;
    uint64_t held_at; /* the end of the query for which the hold's events were copied */
    struct code_cache code;
    bool owes_names, owes_downloads; /* the last answer went without some */
};

struct client *client_new(struct mailbox *queries);
/* The ingest must have been destroyed, since the loader may still be working for the client. */
void client_free(struct client *client);

/* Makes the query the client's, and holds on to the times that it is about. */
void client_take_query(struct client *client, struct ingest *ingest, const struct query *query);
/*
 * Answers the client's query from the profile as it is, and has the loader start on what the answer
 * lacks. `baseline` may be NULL. `refreshed` is the end of a query that gives none.
 */
struct snapshot *client_serve(struct client *client, struct ingest *ingest, struct ingest *baseline,
                              uint64_t refreshed);
