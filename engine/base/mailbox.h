/* Hands pointers from any threads to one, in order. It locks, so it is not for the sample path. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdint.h>

struct mailbox {
    pthread_mutex_t lock;
    GQueue messages;
    int bell; /* readable exactly while there are messages */
};

/* Makes it empty. It holds a descriptor until it is destroyed. */
void mailbox_init(struct mailbox *mailbox);
/* Passes the messages that are left to `free_message`, which may be NULL if there are none. */
void mailbox_destroy(struct mailbox *mailbox, GDestroyNotify free_message);
/*
 * Hands over a message, which must not be NULL. It never waits for the receiver, and all that the
 * sender wrote before is visible to the thread that takes the message.
 */
void mailbox_post(struct mailbox *mailbox, void *message);
/* Returns the oldest message, which is then the caller's, or NULL if there is none. */
void *mailbox_take(struct mailbox *mailbox);
/* The same, but it waits for one until `deadline` on clock_now(). */
void *mailbox_wait(struct mailbox *mailbox, uint64_t deadline);
