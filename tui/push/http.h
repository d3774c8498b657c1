/* Posts requests to Pyroscope's push API, with libcurl, which is loaded here. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "engine/base/error.h"

struct http;

enum delivery {
    DELIVERED,
    DELIVERY_FAILED,  /* for now: it may work later */
    DELIVERY_REFUSED, /* the same request would be refused again */
};

struct reply {
    enum delivery delivery;
    uint64_t retry_after; /* how long the server wants to be left alone; or 0 */
    struct error error;   /* unless it was delivered; safe to print */
};

/*
 * Checks the URL, and reads the credentials and the tenant from the environment and the files that
 * it names. It connects to nothing yet. NULL with an error that repeats no secret.
 */
struct http *http_open(const char *url, struct error *error);
/* It accepts NULL. */
void http_close(struct http *http);
/*
 * Sends one request and waits for the reply. It gives up within a second of `deadline`, on
 * clock_now(), which another thread may bring forward. Only one thread at a time may call it.
 */
struct reply http_post(struct http *http, GBytes *body, const _Atomic uint64_t *deadline);
