/*
 * A bounded, lock-free queue of variable-length messages, for one producer and one consumer.
 * A message is 8-aligned and begins with its size as a uint32_t, a multiple of 8.
 */
#pragma once

#include <stddef.h>

struct queue;

/*
 * Returns an empty queue of `capacity` bytes, which must be a power of two and at least four times
 * the largest message.
 */
struct queue *queue_new(size_t capacity);
/* Frees it with any messages that are left. Neither side may still be using it. */
void queue_free(struct queue *queue);

/*
 * For the producer, as are the next three. Returns room for a message of up to `size` bytes, and
 * sleeps while the queue is too full for that.
 */
void *queue_reserve(struct queue *queue, size_t size);
/* Keeps the message written into the last reservation. Without this the room is used again. */
void queue_commit(struct queue *queue);
/* Makes committed messages visible and wakes the consumer. Happens by itself as the queue fills. */
void queue_flush(struct queue *queue);
/* Sleeps until the consumer has popped every committed message, and has peeked again. */
void queue_await_empty(struct queue *queue);

/*
 * For the consumer, as are the next two. Points `messages` to up to `most` of them, oldest first,
 * and returns how many; 0 only if there is none. Each stays in the queue, and valid, until popped.
 */
size_t queue_peek(struct queue *queue, const void **messages, size_t most);
/* Gives the room of the oldest message back to the producer. It must have been peeked at. */
void queue_pop(struct queue *queue);
/* A bell that rings on each flush. Silence it before peeking. */
int queue_bell(const struct queue *queue);
