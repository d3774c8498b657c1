#include "engine/capture/merge.h"

#include "engine/base/clock.h"
#include "symbols/cursor.h"

/*
 * How often in a lap a ring's room goes back to the kernel. The tail shares a cache line with the
 * head, which the kernel keeps writing. To reclaim what is lent costs two switches of threads.
 */
enum { RELEASES_PER_LAP = 16, RECLAIMS_PER_LAP = 3 };

/* A ring and the record at its front. They form a heap with the oldest on top. */
struct front {
    uint64_t time;
    const struct perf_event_header *raw;
    struct ring *ring;
    size_t set;
};

struct merge {
    const struct ring_set *sets;
    uint64_t horizon;
    const struct merge_visitor *visitor;
};

static void report(const struct merge *merge, const struct front *front, struct overflow overflow)
{
    overflow.cpu = front->ring->cpu;
    overflow.from = front->ring->last_time;
    merge->visitor->overflow(merge->visitor->context, front->set, overflow);
}

static uint64_t lost_count(const struct perf_event_header *lost)
{
    struct cursor in = cursor_over(lost + 1, lost->size - sizeof *lost);
    cursor_u64(&in); /* the id of the next event to write; the lost records can be anyone's */
    return cursor_u64(&in);
}

static void release(const struct merge *merge, struct ring *ring)
{
    if (ring->is_lent)
        merge->visitor->reclaim(merge->visitor->context);
    ring->is_lent = false;
    ring_end(ring);
}

static void visit_front(const struct merge *merge, const struct front *front)
{
    struct ring *ring = front->ring;
    const struct merge_visitor *visitor = merge->visitor;
    ring->is_lent |= visitor->record(visitor->context, front->set, front->raw, ring->cpu);
    ring->last_time = front->time;
    ring_consume(ring, front->raw);
    uint64_t held = ring->tail - ring->released;
    if (held * (ring->is_lent ? RECLAIMS_PER_LAP : RELEASES_PER_LAP) >= ring->size)
        release(merge, ring);
}

/*
 * False when the ring has nothing more from before the horizon. Its pass has then ended, unless it
 * is lent and can afford to wait for the others.
 */
static bool peek_front(const struct merge *merge, struct front *front)
{
    enum ring_status status;
    while ((status = ring_peek(front->ring, &front->raw)) == RING_RECORD) {
        front->time = decoder_time(merge->sets[front->set].decoder, front->raw);
        if (front->raw->type != PERF_RECORD_LOST)
            break;
        report(merge, front,
               (struct overflow){.until = front->time, .lost = lost_count(front->raw)});
        ring_consume(front->ring, front->raw);
    }
    if (status == RING_RECORD && front->time < merge->horizon)
        return true;
    if (!front->ring->is_lent || ring_is_full(front->ring))
        release(merge, front->ring);
    if (status == RING_CORRUPT)
        report(merge, front, (struct overflow){.until = FOREVER, .lost = 1, .is_corruption = true});
    else if (status == RING_EMPTY && ring_take_overflow(front->ring))
        report(merge, front, (struct overflow){.until = FOREVER});
    return false;
}

static bool is_before(const struct front *a, const struct front *b)
{
    return a->time < b->time || (a->time == b->time && a->set < b->set);
}

static void sift_down(struct front *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && is_before(&heap[child + 1], &heap[child]))
            child++;
        if (!is_before(&heap[child], &heap[at]))
            return;
        struct front parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

uint64_t merge_backlog(const struct ring_set *sets, size_t set_count)
{
    uint64_t bytes = 0;
    for (size_t set = 0; set < set_count; set++)
        for (size_t i = 0; i < sets[set].count; i++)
            bytes += ring_begin(&sets[set].rings[i]);
    return bytes;
}

void merge_rings(const struct ring_set *sets, size_t set_count, uint64_t horizon,
                 const struct merge_visitor *visitor)
{
    const struct merge merge = {sets, horizon, visitor};
    size_t ring_count = 0, active = 0;
    for (size_t set = 0; set < set_count; set++)
        ring_count += sets[set].count;
    struct front *heap = g_new(struct front, ring_count);
    for (size_t set = 0; set < set_count; set++) {
        for (size_t i = 0; i < sets[set].count; i++) {
            heap[active] = (struct front){.ring = &sets[set].rings[i], .set = set};
            ring_begin(heap[active].ring);
            active += peek_front(&merge, &heap[active]);
        }
    }
    for (size_t i = active / 2; i-- > 0;)
        sift_down(heap, active, i);
    while (active) {
        visit_front(&merge, heap);
        if (!peek_front(&merge, heap))
            *heap = heap[--active];
        sift_down(heap, active, 0);
    }
    g_free(heap);
    for (size_t set = 0; set < set_count; set++)
        for (size_t i = 0; i < sets[set].count; i++)
            release(&merge, &sets[set].rings[i]);
}
