#include "engine/capture/losses.h"

#include <assert.h>
#include <math.h>

#include "engine/source.h"

struct loss {
    uint64_t from, until;
    uint64_t count;
    uint16_t event;
};

void losses_init(struct losses *losses)
{
    *losses = (struct losses){.unsent = g_array_new(FALSE, FALSE, sizeof(struct loss))};
}

void losses_destroy(struct losses *losses)
{
    g_array_unref(losses->unsent);
}

bool losses_add_overflow(struct losses *losses, struct event_list *list, struct overflow overflow)
{
    assert(overflow.from && overflow.from <= overflow.until);
    if (overflow.is_corruption || !list->counts_lost) {
        struct loss loss = {overflow.from, overflow.until, overflow.lost, ANY_EVENT};
        if (loss.count)
            g_array_append_val(losses->unsent, loss);
        losses->of_tracking = true;
        return true;
    }
    list->uncounted_from =
        list->uncounted_from ? MIN(list->uncounted_from, overflow.from) : overflow.from;
    list->uncounted_until = MAX(list->uncounted_until, overflow.until);
    if (overflow.lost)
        return true;
    /* An earlier reading may have counted this overflow already, along with one of another ring. */
    losses_count(losses, list);
    return losses->unsent->len > 0;
}

void losses_count(struct losses *losses, struct event_list *list)
{
    for (size_t i = 0; list->uncounted_from && list->counts_lost && i < list->events->len; i++) {
        struct event *event = event_list_at(list, i);
        bool is_tracker = event->number >= MAX_EVENTS;
        struct loss loss = {list->uncounted_from, list->uncounted_until, event_take_lost(event),
                            is_tracker ? NO_EVENT : event->number};
        if (loss.count)
            g_array_append_val(losses->unsent, loss);
        losses->of_tracking |= loss.count && event->attr.mmap;
    }
    list->uncounted_from = list->uncounted_until = 0;
}

/* Nothing tells when in an overflow the records were lost, so they are spread evenly over it. */
static uint64_t take_share(struct loss *loss, uint64_t time)
{
    uint64_t share = loss->count;
    if (time < loss->until) {
        double part = (double)clock_span(loss->from, time) / (double)(loss->until - loss->from + 1);
        share = MIN(share, (uint64_t)ceil((double)share * part));
    }
    loss->count -= share;
    loss->from = MAX(loss->from, time);
    return share;
}

void losses_send(struct losses *losses, struct queue *queue, uint64_t time)
{
    for (unsigned i = losses->unsent->len; i-- > 0;) {
        struct loss *loss = &g_array_index(losses->unsent, struct loss, i);
        uint64_t share = take_share(loss, time);
        if (share) {
            record_count(source_reserve(queue), (struct record){.type = RECORD_LOST}, share,
                         loss->event);
            queue_commit(queue);
        }
        if (!loss->count)
            g_array_remove_index_fast(losses->unsent, i);
    }
}
