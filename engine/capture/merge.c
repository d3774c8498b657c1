#include "engine/capture/merge.h"

/* A ring and the record at its front. They form a heap with the oldest on top. */
struct front {
    uint64_t time;
    const struct perf_event_header *raw;
    struct ring *ring;
};

struct merge {
    struct decoder *decoder;
    uint64_t horizon;
    merge_visitor *visit;
    void *context;
};

/* False, with the ring's pass ended, when it has nothing more from before the horizon. */
static bool peek_front(const struct merge *merge, struct front *front)
{
    enum ring_status status = ring_peek(front->ring, &front->raw);
    if (status == RING_CORRUPT)
        merge->visit(merge->context, NULL, front->ring->cpu);
    if (status == RING_RECORD) {
        front->time = decoder_time(merge->decoder, front->raw);
        if (front->time < merge->horizon)
            return true;
    }
    ring_end(front->ring);
    return false;
}

static void sift_down(struct front *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && heap[child + 1].time < heap[child].time)
            child++;
        if (heap[at].time <= heap[child].time)
            return;
        struct front parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

bool merge_rings(struct ring *rings, size_t count, struct decoder *decoder, uint64_t horizon,
                 merge_visitor *visit, void *context)
{
    const struct merge merge = {decoder, horizon, visit, context};
    struct front *heap = g_new(struct front, count);
    size_t active = 0;
    bool was_full = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t used = ring_begin(&rings[i]);
        was_full |= used && used + MIN(UINT16_MAX, rings[i].size * 3 / 4) >= rings[i].size;
        heap[active].ring = &rings[i];
        active += peek_front(&merge, &heap[active]);
    }
    for (size_t i = active / 2; i-- > 0;)
        sift_down(heap, active, i);
    while (active) {
        visit(context, heap->raw, heap->ring->cpu);
        ring_consume(heap->ring, heap->raw);
        if (!peek_front(&merge, heap))
            *heap = heap[--active];
        sift_down(heap, active, 0);
    }
    g_free(heap);
    return was_full;
}
