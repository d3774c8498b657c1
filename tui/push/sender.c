#include "tui/push/sender.h"

#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/base/clock.h"
#include "engine/base/wall_time.h"
#include "engine/base/worker.h"

#define FIRST_BACK_OFF SECOND
#define LONGEST_BACK_OFF (60 * SECOND)
#define OLDEST_ACCEPTED (3600 * SECOND) /* by Pyroscope */
#define COMPLAINT_INTERVAL (300 * SECOND)

struct request {
    GBytes *body;
    uint64_t from, to;
};

struct sender {
    struct http *http;
    pthread_t thread;
    int bell, done_bell;
    size_t most_bytes;
    _Atomic uint64_t deadline; /* FOREVER until it is closed */

    pthread_mutex_t lock; /* of the next three */
    GQueue requests;
    size_t bytes;
    bool has_had_any;

    /* The thread's own. */
    bool has_delivered;
    uint64_t back_off; /* 0 while the server works */
    uint64_t complained_at;
};

/* Requests that are dropped for one reason. */
struct loss {
    size_t count;
    uint64_t from, to;
};

static void request_free(struct request *request)
{
    g_bytes_unref(request->body);
    g_free(request);
}

static void lose(struct loss *loss, struct request *request)
{
    if (!loss->count++)
        loss->from = request->from;
    loss->to = request->to;
    request_free(request);
}

static void tell_loss(const struct loss *loss, const char *why)
{
    if (!loss->count)
        return;
    g_autofree char *span = show_clock_range(loss->from, loss->to);
    fprintf(stderr, "viewer: dropped %zu request%s with the profiles of %s: %s\n", loss->count,
            loss->count == 1 ? "" : "s", span, why);
}

/* The caller holds the lock. */
static struct request *pop_oldest(struct sender *sender)
{
    struct request *request = g_queue_pop_head(&sender->requests);
    if (request)
        sender->bytes -= g_bytes_get_size(request->body);
    return request;
}

static struct request *take_oldest(struct sender *sender)
{
    pthread_mutex_lock(&sender->lock);
    struct request *request = pop_oldest(sender);
    pthread_mutex_unlock(&sender->lock);
    return request;
}

static bool is_closed(const struct sender *sender)
{
    return atomic_load(&sender->deadline) < FOREVER;
}

/* NULL once there will be no more. */
static struct request *await_request(struct sender *sender)
{
    for (;;) {
        bell_silence(sender->bell);
        bool was_closed = is_closed(sender);
        struct request *request = take_oldest(sender);
        if (request || was_closed)
            return request;
        sleep_on(sender->bell, FOREVER);
    }
}

/*
 * Hosts that failed together come back at different times. The end of the run cuts the back-off
 * short for a last try, but not the time that the server asked for. False if that is too long.
 */
static bool await_retry(struct sender *sender, uint64_t retry_after)
{
    sender->back_off = CLAMP(2 * sender->back_off, FIRST_BACK_OFF, LONGEST_BACK_OFF);
    uint64_t now = clock_now(), allowed = now + retry_after;
    uint64_t jitter = clock_read(CLOCK_REALTIME) % 1021 * (sender->back_off / 2048);
    for (uint64_t due = MAX(allowed, now + sender->back_off - jitter);;) {
        bell_silence(sender->bell);
        if (allowed >= atomic_load(&sender->deadline))
            return false;
        if (is_closed(sender))
            due = allowed;
        if (clock_now() >= due)
            return true;
        /* After a signal, viewer is ended if all its threads sleep for long. */
        sleep_on(sender->bell, is_closed(sender) ? MIN(due, clock_now() + SECOND / 2) : due);
    }
}

static void complain(struct sender *sender, const struct error *error)
{
    if (sender->back_off && clock_now() < sender->complained_at + COMPLAINT_INTERVAL)
        return;
    sender->complained_at = clock_now();
    fprintf(stderr, "viewer: cannot push, and will try again: %s\n", error->message);
}

/* The reply is DELIVERY_FAILED only when the run has ended, and it is no use to go on. */
static struct reply deliver(struct sender *sender, const struct request *request)
{
    for (;;) {
        if (clock_read(CLOCK_REALTIME) > request->from + OLDEST_ACCEPTED)
            return (struct reply){.delivery = DELIVERY_REFUSED,
                                  .error.message = "Pyroscope takes nothing older than an hour"};
        bool is_last_try = is_closed(sender);
        struct reply reply = http_post(sender->http, request->body, &sender->deadline);
        if (reply.delivery != DELIVERY_FAILED || (is_last_try && !reply.retry_after))
            return reply;
        if (!is_closed(sender))
            complain(sender, &reply.error);
        if (!await_retry(sender, reply.retry_after))
            return reply;
    }
}

static void *send_all(void *argument)
{
    struct sender *sender = argument;
    for (struct request *request; (request = await_request(sender));) {
        struct reply reply = deliver(sender, request);
        if (reply.delivery == DELIVERED) {
            if (sender->back_off)
                fputs("viewer: pushing works again\n", stderr);
            sender->back_off = 0;
            sender->has_delivered = true;
            request_free(request);
            continue;
        }
        struct loss loss = {0};
        lose(&loss, request);
        while (reply.delivery == DELIVERY_FAILED && (request = take_oldest(sender)))
            lose(&loss, request);
        tell_loss(&loss, reply.error.message);
    }
    bell_ring(sender->done_bell);
    return NULL;
}

struct sender *sender_start(struct http *http, size_t most_bytes)
{
    struct sender *sender = g_new(struct sender, 1);
    *sender = (struct sender){.http = http,
                              .bell = bell_new(),
                              .done_bell = bell_new(),
                              .most_bytes = most_bytes,
                              .deadline = FOREVER};
    pthread_mutex_init(&sender->lock, NULL);
    sender->thread = thread_start("viewer-push", send_all, sender);
    return sender;
}

void sender_add(struct sender *sender, GBytes *body, uint64_t from, uint64_t to)
{
    assert(!is_closed(sender));
    struct request *request = g_new(struct request, 1);
    /* A copy, since TSan cannot see the counting of references inside GLib. */
    *request =
        (struct request){.body = g_bytes_new(g_bytes_get_data(body, NULL), g_bytes_get_size(body)),
                         .from = from,
                         .to = to};
    struct loss loss = {0};
    pthread_mutex_lock(&sender->lock);
    while (sender->bytes && sender->bytes + g_bytes_get_size(body) > sender->most_bytes)
        lose(&loss, pop_oldest(sender));
    sender->bytes += g_bytes_get_size(body);
    sender->has_had_any = true;
    g_queue_push_tail(&sender->requests, request);
    pthread_mutex_unlock(&sender->lock);
    bell_ring(sender->bell);
    tell_loss(&loss, "the buffer is full");
}

void sender_close(struct sender *sender, uint64_t deadline)
{
    if (deadline < atomic_load(&sender->deadline))
        atomic_store(&sender->deadline, deadline);
    bell_ring(sender->bell);
}

int sender_done_bell(const struct sender *sender)
{
    return sender->done_bell;
}

bool sender_finish(struct sender *sender)
{
    assert(is_closed(sender));
    pthread_join(sender->thread, NULL);
    assert(!sender->requests.length && !sender->bytes);
    bool has_worked = sender->has_delivered || !sender->has_had_any;
    pthread_mutex_destroy(&sender->lock);
    close(sender->bell);
    close(sender->done_bell);
    g_free(sender);
    return has_worked;
}
