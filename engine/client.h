/*
 * A front end's line to the engine. It posts a query and gets a snapshot back, which it owns. Each
 * client has one query at a time, and clients do not wait for each other.
 */
#pragma once

#include "engine/query/snapshot.h"

struct client;

/* Replaces the client's query, if that has not been answered yet. */
void client_ask(struct client *client, const struct query *query);
/* Readable while there is an answer to take. */
int client_bell(const struct client *client);
/* The next answer, or NULL when none has come by `deadline`. */
struct snapshot *client_answer(struct client *client, uint64_t deadline);
