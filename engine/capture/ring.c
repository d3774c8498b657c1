#include "engine/capture/ring.h"

#include <assert.h>
#include <glib.h>
#include <string.h>

#include "engine/base/table.h"

enum { LARGE_RECORD = 4096, AHEAD = 2048 };

void ring_init(struct ring *ring, struct perf_event_mmap_page *control, const void *data,
               uint64_t size, int cpu)
{
    *ring = (struct ring){.control = control, .data = data, .size = size, .cpu = cpu};
    ring->head = ring->tail = ring->released = control->data_tail;
}

void ring_destroy(struct ring *ring)
{
    g_clear_pointer(&ring->joined, g_free);
}

uint64_t ring_begin(struct ring *ring)
{
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    return ring->head - ring->tail;
}

static bool is_full_at(const struct ring *ring, uint64_t head)
{
    return head - ring->released + ring->largest_record >= ring->size;
}

bool ring_is_full(const struct ring *ring)
{
    return is_full_at(ring, __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE));
}

void ring_end(struct ring *ring)
{
    assert(!ring->is_lent);
    if (ring->released == ring->tail)
        return;
    /* The kernel asks for a full barrier between reading records and storing the tail. */
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_SEQ_CST);
    /* The ring was at its fullest just before that store. */
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    if (is_full_at(ring, head))
        ring->full_at = head;
    ring->released = ring->tail;
}

bool ring_take_overflow(struct ring *ring)
{
    if (!ring->full_at || ring->full_at != ring->tail)
        return false;
    ring->full_at = 0;
    return true;
}

/* Records with stacks are far apart, so the CPU does not see the next one coming. Its two ends are
 * what is read first. */
static void prefetch_next(const struct ring *ring, size_t size)
{
    enum { CACHE_LINE = 64, START = 1024 };
    for (size_t at = 0; at < START; at += CACHE_LINE)
        prefetch(ring->data + ((ring->tail + size + at) & (ring->size - 1)));
    prefetch(ring->data + ((ring->tail + 2 * size - 1) & (ring->size - 1)));
}

enum ring_status ring_peek(struct ring *ring, const struct perf_event_header **record)
{
    uint64_t available = ring->head - ring->tail, offset = ring->tail & (ring->size - 1);
    if (!available)
        return RING_EMPTY;
    /* Records are 8-aligned, so a header is never split. */
    const struct perf_event_header *header = (const void *)(ring->data + offset);
    if (available > ring->size || header->size < sizeof *header || header->size % 8 ||
        header->size > available) {
        ring->tail = ring->head;
        return RING_CORRUPT;
    }
    if (header->size > LARGE_RECORD)
        prefetch_next(ring, header->size);
    else
        prefetch(ring->data + ((ring->tail + AHEAD) & (ring->size - 1)));
    uint64_t to_end = ring->size - offset;
    if (header->size > to_end) {
        ring->joined = g_realloc(ring->joined, header->size);
        memcpy(mempcpy(ring->joined, header, to_end), ring->data, header->size - to_end);
        header = ring->joined;
    }
    *record = header;
    return RING_RECORD;
}

void ring_consume(struct ring *ring, const struct perf_event_header *record)
{
    ring->tail += record->size;
}
