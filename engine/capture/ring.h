/*
 * Reads one of the kernel's rings. Peek, use, consume: a record stays as it is until it has been
 * consumed and ring_end() has handed its room back.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct ring {
    struct perf_event_mmap_page *control;
    const char *data;
    uint64_t size;
    uint64_t head; /* as read when the pass began */
    uint64_t tail;
    uint64_t released;       /* the tail as the kernel knows it */
    uint64_t full_at;        /* a head at which the largest record would not have fitted; or 0 */
    uint64_t last_time;      /* of the last record that was used; the merge keeps it */
    uint64_t largest_record; /* that its events write; the owner keeps it */
    void *joined;            /* a copy of the record that straddles the end */
    int cpu;
    bool is_lent; /* some record that has been consumed is still in use; the merge keeps it */
};

enum ring_status { RING_RECORD, RING_EMPTY, RING_CORRUPT };

/* `size` is a power of two. */
void ring_init(struct ring *ring, struct perf_event_mmap_page *control, const void *data,
               uint64_t size, int cpu);
void ring_destroy(struct ring *ring);

/* Begins a pass, which ends at the records written so far. Returns how many bytes they fill. */
uint64_t ring_begin(struct ring *ring);
/* After RING_CORRUPT, where the next record starts is unknown: the rest of the pass is dropped. */
enum ring_status ring_peek(struct ring *ring, const struct perf_event_header **record);
void ring_consume(struct ring *ring, const struct perf_event_header *record);
/* Whether the kernel may lack room for the largest record. */
bool ring_is_full(const struct ring *ring);
/* Hands all consumed room back. A pass can go on afterwards. */
void ring_end(struct ring *ring);
/*
 * Whether the kernel may have dropped records right after the last one consumed. It says so itself
 * only with its next record, which may never come. True once for each such place.
 */
bool ring_take_overflow(struct ring *ring);
