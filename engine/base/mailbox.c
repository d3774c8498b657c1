#include "engine/base/mailbox.h"

#include <assert.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/base/clock.h"

void mailbox_init(struct mailbox *mailbox)
{
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .bell = bell_new()};
}

void mailbox_destroy(struct mailbox *mailbox, GDestroyNotify free_message)
{
    g_queue_clear_full(&mailbox->messages, free_message);
    close(mailbox->bell);
}

void mailbox_post(struct mailbox *mailbox, void *message)
{
    assert(message);
    pthread_mutex_lock(&mailbox->lock);
    g_queue_push_tail(&mailbox->messages, message);
    if (mailbox->messages.length == 1)
        bell_ring(mailbox->bell);
    pthread_mutex_unlock(&mailbox->lock);
}

void *mailbox_take(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    void *message = g_queue_pop_head(&mailbox->messages);
    if (message && mailbox->messages.length == 0)
        bell_silence(mailbox->bell);
    pthread_mutex_unlock(&mailbox->lock);
    return message;
}

void *mailbox_wait(struct mailbox *mailbox, uint64_t deadline)
{
    void *message = mailbox_take(mailbox);
    while (!message && clock_now() < deadline) {
        sleep_on(mailbox->bell, deadline);
        message = mailbox_take(mailbox);
    }
    return message;
}
