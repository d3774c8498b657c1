#include "engine/capture/losses.h"

#include <assert.h>
#include <math.h>

#include "engine/capture/counter_clock.h"
#include "engine/model/source.h"

struct loss {
    uint64_t from, until;
    uint64_t count;
    uint16_t event;
};

/* All the overflows of one ring since its counters were last read. */
struct uncounted {
    struct event_list *list;
    struct overflow overflow;
};

void losses_init(struct losses *losses)
{
    *losses = (struct losses){.uncounted = g_array_new(FALSE, FALSE, sizeof(struct uncounted)),
                              .unsent = g_array_new(FALSE, FALSE, sizeof(struct loss))};
}

void losses_destroy(struct losses *losses)
{
    g_array_unref(losses->uncounted);
    g_array_unref(losses->unsent);
}

/* Returns whether anything was lost. */
static bool read_counters(struct losses *losses, struct event_list *list, struct overflow overflow)
{
    size_t before = losses->unsent->len;
    bool has_lost_messages = false;
    for (size_t i = 0; i < list->events->len; i++) {
        struct event *event = event_list_at(list, i);
        if (is_counter_clock(list, event) || event->number == WALK_EVENT)
            continue; /* its records are not samples */
        /* A message can stand for many occurrences, and the timer counts those itself. */
        if (event->timer) {
            has_lost_messages |= event_take_lost(event, overflow.cpu) > 0;
            continue;
        }
        struct loss loss = {.from = overflow.from,
                            .until = overflow.until,
                            .count = event_take_lost(event, overflow.cpu),
                            .event = is_side_band_event(event->number) ? NO_EVENT : event->number};
        if (loss.count)
            g_array_append_val(losses->unsent, loss);
        losses->of_tracking |= loss.count && event->attr.mmap;
    }
    return has_lost_messages || losses->unsent->len > before;
}

bool losses_add_overflow(struct losses *losses, struct event_list *list, struct overflow overflow)
{
    assert(overflow.from <= overflow.until);
    if (overflow.is_corruption || !list->counts_lost) {
        struct loss loss = {.from = overflow.from,
                            .until = overflow.until,
                            .count = overflow.lost,
                            .event = ANY_EVENT};
        if (loss.count)
            g_array_append_val(losses->unsent, loss);
        losses->of_tracking = true;
        return true;
    }
    for (size_t i = 0; i < losses->uncounted->len; i++) {
        struct uncounted *earlier = &g_array_index(losses->uncounted, struct uncounted, i);
        if (earlier->list == list && earlier->overflow.cpu == overflow.cpu) {
            earlier->overflow.until = MAX(earlier->overflow.until, overflow.until);
            return true;
        }
    }
    /* Only the counters can tell whether a ring that was nearly full dropped anything. */
    if (!overflow.lost)
        return read_counters(losses, list, overflow);
    g_array_append_vals(losses->uncounted, &(struct uncounted){list, overflow}, 1);
    return true;
}

void losses_count(struct losses *losses)
{
    for (size_t i = 0; i < losses->uncounted->len; i++) {
        const struct uncounted *ring = &g_array_index(losses->uncounted, struct uncounted, i);
        read_counters(losses, ring->list, ring->overflow);
    }
    g_array_set_size(losses->uncounted, 0);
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
