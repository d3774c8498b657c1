#include "engine/base/queue.h"
#include "engine/base/bell.h"
#include "engine/base/clock.h"
#include "engine/base/worker.h"
#include "tests/support/testing.h"

enum { MESSAGES = 200000, LARGEST = 512 };

static uint32_t size_of(uint32_t number)
{
    return 8 + (number * 2654435761U >> 16) % (LARGEST / 8) * 8;
}

static void *produce(void *queue)
{
    for (uint32_t number = 0; number < MESSAGES; number++) {
        if (number % 5 == 0)
            memset(queue_reserve(queue, LARGEST), 0xee, LARGEST); /* reserved, then given up */
        uint32_t *words = queue_reserve(queue, size_of(number));
        words[0] = size_of(number);
        for (size_t i = 1; i < words[0] / 4; i++)
            words[i] = number;
        queue_commit(queue);
    }
    queue_flush(queue);
    return NULL;
}

TEST(a_tiny_queue_delivers_every_message_whole_and_in_order)
{
    struct queue *queue = queue_new((size_t)4 * LARGEST);
    pthread_t producer = thread_start("producer", produce, queue);
    size_t wrong = 0;
    const void *messages[8];
    for (uint32_t number = 0; number < MESSAGES;) {
        size_t count = queue_peek(queue, messages, 1 + random_below(G_N_ELEMENTS(messages)));
        if (!count) {
            sleep_on(queue_bell(queue), FOREVER);
            bell_silence(queue_bell(queue));
        }
        for (size_t i = 0; i < count; i++, number++) {
            const uint32_t *words = messages[i];
            wrong += words[0] != size_of(number) || words[1] != number ||
                     words[words[0] / 4 - 1] != number;
            queue_pop(queue);
        }
    }
    pthread_join(producer, NULL);
    assert_int_equal(wrong, 0);
    assert_int_equal(queue_peek(queue, messages, 1), 0);
    queue_free(queue);
}

TEST(messages_show_only_once_flushed)
{
    struct queue *queue = test_keep(queue_new(4096), (GDestroyNotify)queue_free);
    const void *messages[2];
    *(uint32_t *)queue_reserve(queue, 8) = 8;
    queue_commit(queue);
    assert_int_equal(queue_peek(queue, messages, 1), 0);
    queue_flush(queue);
    assert_int_equal(queue_peek(queue, messages, 2), 1);
}
