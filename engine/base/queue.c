#include "engine/base/queue.h"

#include <assert.h>
#include <glib.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/base/clock.h"
#include "engine/base/table.h"

enum {
    CACHE_LINE = 64,
    AHEAD = 4096,
    WRAP = 0, /* in place of a size: the next message is at the start of the buffer */
    /* How often each side publishes its position per lap. Waking the other is dear. */
    FLUSHES = 3,
    RELEASES = 8,
};

/*
 * Memory ordering. The two threads share `head`, `tail` and `producer_asleep`, and nothing else
 * that both write.
 *
 * The producer stores `head` with release, after it has written the messages before that position.
 * The consumer loads it with acquire, so it sees those messages whole.
 *
 * The consumer stores `tail` after it has read the messages before that position, and the producer
 * loads it before writing over them. Release and acquire would be enough for that, but both are
 * sequentially consistent for the sake of sleeping, which wait_for_room() explains.
 *
 * The consumer needs no such care to sleep. Every flush rings its bell after storing `head`, and it
 * silences the bell before it looks at `head`, so it either sees the messages or is woken.
 */

/* Positions only grow. Each side works on private copies and shares them a batch at a time. */
struct side {
    alignas(CACHE_LINE) size_t position;
    size_t published;
    size_t other; /* the other side's position when last looked at */
};

struct queue {
    struct side producer, consumer;
    alignas(CACHE_LINE) atomic_size_t head;
    atomic_size_t tail;
    atomic_bool producer_asleep;
    alignas(CACHE_LINE) char *buffer;
    size_t capacity;
    int data_bell, room_bell;
};

struct queue *queue_new(size_t capacity)
{
    assert(capacity >= CACHE_LINE && (capacity & (capacity - 1)) == 0);
    struct queue *queue = g_aligned_alloc0(1, sizeof *queue, CACHE_LINE);
    queue->buffer = g_malloc(capacity);
    queue->capacity = capacity;
    queue->data_bell = bell_new();
    queue->room_bell = bell_new();
    return queue;
}

void queue_free(struct queue *queue)
{
    close(queue->data_bell);
    close(queue->room_bell);
    g_free(queue->buffer);
    g_aligned_free(queue);
}

static uint32_t *message_at(const struct queue *queue, const struct side *side)
{
    return (void *)(queue->buffer + (side->position & (queue->capacity - 1)));
}

static size_t bytes_to_end(const struct queue *queue, const struct side *side)
{
    return queue->capacity - (side->position & (queue->capacity - 1));
}

/* Steps over the current message; true when it is time to publish. */
static bool advance(const struct queue *queue, struct side *side, size_t per_lap)
{
    size_t size = *message_at(queue, side);
    assert(size != WRAP && size % 8 == 0 && size <= bytes_to_end(queue, side));
    /* The buffer was last in the other side's cache. */
    for (size_t at = 0; at < MIN(size, AHEAD); at += CACHE_LINE)
        prefetch(queue->buffer + ((side->position + AHEAD + at) & (queue->capacity - 1)));
    side->position += size;
    return side->position - side->published >= queue->capacity / per_lap;
}

void queue_flush(struct queue *queue)
{
    struct side *side = &queue->producer;
    if (side->published == side->position)
        return;
    side->published = side->position;
    atomic_store_explicit(&queue->head, side->position, memory_order_release);
    bell_ring(queue->data_bell);
}

/*
 * The producer announces its sleep and then reads the tail; the consumer writes the tail and then
 * reads the announcement. Sequential consistency lets at least one of them see the other, so the
 * producer never sleeps on room that was released without a ring.
 */
static void wait_for_room(struct queue *queue, size_t size)
{
    struct side *side = &queue->producer;
    while (side->position + size - side->other > queue->capacity) {
        size_t known = side->other;
        atomic_store(&queue->producer_asleep, true);
        side->other = atomic_load(&queue->tail);
        if (side->other == known) {
            queue_flush(queue);
            sleep_on(queue->room_bell, FOREVER);
            bell_silence(queue->room_bell);
        }
        atomic_store(&queue->producer_asleep, false);
    }
}

static void release_room(struct queue *queue)
{
    struct side *side = &queue->consumer;
    if (side->published == side->position)
        return;
    side->published = side->position;
    atomic_store(&queue->tail, side->position);
    if (atomic_load(&queue->producer_asleep))
        bell_ring(queue->room_bell);
}

void *queue_reserve(struct queue *queue, size_t size)
{
    struct side *side = &queue->producer;
    assert(size <= queue->capacity);
    size_t to_end = bytes_to_end(queue, side);
    if (size > to_end) {
        wait_for_room(queue, to_end);
        *message_at(queue, side) = WRAP;
        side->position += to_end;
    }
    wait_for_room(queue, size);
    return message_at(queue, side);
}

void queue_await_empty(struct queue *queue)
{
    wait_for_room(queue, queue->capacity);
}

void queue_commit(struct queue *queue)
{
    if (advance(queue, &queue->producer, FLUSHES))
        queue_flush(queue);
}

/* Steps over a wrap. False when there is no message. */
static bool find_message(struct queue *queue)
{
    struct side *side = &queue->consumer;
    for (;; side->position += bytes_to_end(queue, side)) {
        if (side->position == side->other)
            side->other = atomic_load_explicit(&queue->head, memory_order_acquire);
        if (side->position == side->other) {
            release_room(queue);
            return false;
        }
        if (*message_at(queue, side) != WRAP)
            return true;
    }
}

size_t queue_peek(struct queue *queue, const void **messages, size_t most)
{
    size_t count = 0;
    if (!find_message(queue))
        return 0;
    struct side ahead = queue->consumer;
    while (count < most && ahead.position != ahead.other) {
        const uint32_t *message = message_at(queue, &ahead);
        if (*message == WRAP)
            break;
        messages[count++] = message;
        ahead.position += *message;
    }
    return count;
}

void queue_pop(struct queue *queue)
{
    assert(queue->consumer.position < queue->consumer.other);
    if (advance(queue, &queue->consumer, RELEASES))
        release_room(queue);
}

int queue_bell(const struct queue *queue)
{
    return queue->data_bell;
}
