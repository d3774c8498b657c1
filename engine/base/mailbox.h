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

void mailbox_init(struct mailbox *mailbox);
void mailbox_destroy(struct mailbox *mailbox, GDestroyNotify free_message);
void mailbox_post(struct mailbox *mailbox, void *message);
/* The oldest message, or NULL. */
void *mailbox_take(struct mailbox *mailbox);
/* The oldest message, or NULL when none has come by `deadline`. */
void *mailbox_wait(struct mailbox *mailbox, uint64_t deadline);
