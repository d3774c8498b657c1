/* The latest events, one by one. A new one overwrites the oldest. */
#pragma once

#include "engine/store/store.h"

enum { EVENT_RING_SIZE = 2 << 20, EVENT_RING_EVENTS = 16 * 1024, LARGEST_KEPT_EVENT = 4096 };

struct event_ring {
    uint64_t count;   /* of all that were ever added */
    uint64_t written; /* bytes, likewise */
    struct kept_event {
        struct cell cell;
        uint64_t position : 63; /* of its record */
        uint64_t is_32_bit : 1;
    } events[EVENT_RING_EVENTS];
    uint64_t records[(EVENT_RING_SIZE + sizeof(struct sample_record) + LARGEST_KEPT_EVENT) / 8];
};

/*
 * The copy of an event's sample. It has no stack, and at most LARGEST_KEPT_EVENT bytes of raw data.
 */
static inline const struct sample_record *event_ring_record(const struct event_ring *ring,
                                                            const struct kept_event *event)
{
    return (const void *)&ring->records[event->position % EVENT_RING_SIZE / 8];
}

/* Keeps a copy of a sample and of the cell that it was counted in. */
static inline void event_ring_add(struct event_ring *ring, const struct sample_record *sample,
                                  struct cell cell, bool is_32_bit)
{
    struct kept_event *event = &ring->events[ring->count++ % EVENT_RING_EVENTS];
    *event = (struct kept_event){
        .cell = cell, .position = ring->written & INT64_MAX, .is_32_bit = is_32_bit};
    uint32_t raw_size = MIN(sample->raw_size, LARGEST_KEPT_EVENT);
    uint32_t size = record_align(sizeof *sample + raw_size);
    struct sample_record *copy = (struct sample_record *)event_ring_record(ring, event);
    memcpy(copy, sample, size);
    copy->raw_size = raw_size;
    ring->written += size;
}

/* The event `back` places before the latest, or NULL when that is gone. */
static inline const struct kept_event *event_ring_back(const struct event_ring *ring, uint64_t back)
{
    if (!ring || back >= MIN(ring->count, EVENT_RING_EVENTS))
        return NULL;
    const struct kept_event *event = &ring->events[(ring->count - 1 - back) % EVENT_RING_EVENTS];
    bool is_overwritten = ring->written - event->position > EVENT_RING_SIZE;
    return is_overwritten ? NULL : event;
}

/* The cell of that event, to be changed; or NULL. */
static inline struct cell *event_ring_cell(struct event_ring *ring, uint64_t back)
{
    const struct kept_event *event = event_ring_back(ring, back);
    return event ? &ring->events[event - ring->events].cell : NULL;
}
