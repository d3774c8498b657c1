/*
 * A thread that sends requests in their order, and tries again with back-off, from a bounded
 * buffer. It says on standard error what fails and what is dropped.
 */
#pragma once

#include "tui/push/http.h"

struct sender;

/* Starts the thread, which has `http` to itself. The buffer holds `most_bytes` of requests. */
struct sender *sender_start(struct http *http, size_t most_bytes);
/*
 * Queues a request, and never waits for the server. The oldest are dropped to make room. The
 * times, since 1970, are those that its profiles cover.
 */
void sender_add(struct sender *sender, GBytes *body, uint64_t from, uint64_t to);
/* No more will be added. What is left is sent until `deadline`, which a later call can shorten. */
void sender_close(struct sender *sender, uint64_t deadline);
/* Readable once the thread has ended, after sender_close(). */
int sender_done_bell(const struct sender *sender);
/* Waits for that, and frees the sender. False if there were requests and none was delivered. */
bool sender_finish(struct sender *sender);
