/*
 * A bounded, lock-free queue of variable-length messages, for one producer and one consumer.
 * A message is 8-aligned and begins with its size as a uint32_t, a multiple of 8.
 */
#pragma once

#include <stddef.h>

struct queue;

/* `capacity` is a power of two, at least four times the largest message. */
struct queue *queue_new(size_t capacity);
void queue_free(struct queue *queue);

/* Producer. Returns room for up to `size` bytes, sleeping while the queue is full. */
void *queue_reserve(struct queue *queue, size_t size);
/* Keeps the message written into the last reservation. Without this the room is used again. */
void queue_commit(struct queue *queue);
/* Makes committed messages visible and wakes the consumer. Happens by itself as the queue fills. */
void queue_flush(struct queue *queue);

/*
 * Consumer. Up to `most` messages, oldest first, each valid until popped; 0 only if there is none.
 */
size_t queue_peek(struct queue *queue, const void **messages, size_t most);
void queue_pop(struct queue *queue);
/* A bell that rings on each flush. Silence it before peeking. */
int queue_bell(const struct queue *queue);
