/*
 * A cell's detail has the id of its fields' values in its low DETAIL_BITS. The bits above hold a
 * time on the CPU for cycles, and a bucket for a latency or a wait. Above that a wait has its
 * state.
 */
#pragma once

#include "engine/base/clock.h"
#include "engine/store/cells.h"
#include "engine/store/details.h"

/*
 * The time of each of a cell's samples is part of its key, in the bits of its detail above the id,
 * so it survives all merging. It is a number of milliseconds, with an exponent.
 */
enum { CPU_TIME_MANTISSA_BITS = 4, CPU_TIME_BITS = 8 };

/* The bits of a detail for the longest time that fits and is at most `time`. */
uint32_t cpu_time_encode(uint64_t time);

/* The nanoseconds on a CPU that each sample of a cell with this detail stands for. */
static inline uint64_t cpu_time_decode(uint64_t detail)
{
    uint64_t bits = detail >> DETAIL_BITS & LOW_BITS(CPU_TIME_BITS);
    uint64_t mantissa = bits & LOW_BITS(CPU_TIME_MANTISSA_BITS);
    return (mantissa << (bits >> CPU_TIME_MANTISSA_BITS)) * MILLISECOND;
}

/* A peak is a positive float without this many of its last bits. */
enum { PEAK_DROPPED_BITS = 31 - CELL_PEAK_BITS };
enum { LATENCY_BUCKET_BITS = 8 };
/* The last bucket is for waits that have not ended. Their peak is their length so far. */
enum { BUCKET_ONGOING = (1 << LATENCY_BUCKET_BITS) - 1 };

/* The bucket of a length of time. */
uint32_t latency_bucket(uint64_t span);

static inline uint32_t cell_bucket(const struct cell *cell)
{
    return (uint32_t)(cell->detail >> DETAIL_BITS & LOW_BITS(LATENCY_BUCKET_BITS));
}

/* Returns the cell without samples, in the bucket of that latency, and with that as its peak. */
struct cell cell_with_latency(struct cell cell, uint64_t span);

/* The longest latency in a cell, to five digits. */
static inline uint64_t cell_peak(const struct cell *cell)
{
    float peak;
    memcpy(&peak, &(uint32_t){cell_peak_bits(cell) << PEAK_DROPPED_BITS}, sizeof peak);
    return (uint64_t)MIN(peak, 1e18F);
}

/* The id of the cell's values of fields. */
static inline uint32_t cell_fields_id(const struct event_kind *kind G_GNUC_UNUSED,
                                      const struct cell *cell)
{
    return detail_id(cell->detail);
}

/* How a state is kept. Idle time is time blocked, of a thread that had nothing to do. */
enum kept_state { KEPT_BLOCKED, KEPT_RUNNING, KEPT_PREEMPTED, KEPT_IDLE };
enum { STATE_SHIFT = DETAIL_BITS + LATENCY_BUCKET_BITS };

static_assert(KEPT_IDLE <= LOW_BITS(CELL_DETAIL_BITS - STATE_SHIFT), "every state fits");

/* A detail for an event with DETAIL_STATE, so far without a bucket. */
static inline uint32_t detail_of_wait(enum thread_state state, bool is_idle, uint32_t fields_id)
{
    enum kept_state kept = is_idle ? KEPT_IDLE : KEPT_BLOCKED;
    if (state == STATE_RUNNING)
        kept = KEPT_RUNNING;
    else if (state == STATE_PREEMPTED)
        kept = KEPT_PREEMPTED;
    return (uint32_t)kept << STATE_SHIFT | fields_id;
}

/* The state in a cell of an event with DETAIL_STATE. */
static inline enum thread_state cell_state(const struct cell *cell)
{
    static const enum thread_state states[] = {[KEPT_BLOCKED] = STATE_BLOCKED,
                                               [KEPT_RUNNING] = STATE_RUNNING,
                                               [KEPT_PREEMPTED] = STATE_PREEMPTED,
                                               [KEPT_IDLE] = STATE_BLOCKED};
    return states[cell->detail >> STATE_SHIFT];
}

/* Whether the facts of the wait say that the thread had nothing to do, whatever its stack says. */
static inline bool cell_is_idle(const struct cell *cell)
{
    return cell->detail >> STATE_SHIFT == KEPT_IDLE;
}

/* Whether a cell of an event with DETAIL_STATE is part of a wait that has not been seen to end. */
static inline bool cell_is_ongoing(const struct cell *cell)
{
    return cell_bucket(cell) == BUCKET_ONGOING;
}

/* Returns the cell marked so. */
struct cell cell_as_ongoing(struct cell cell);

/* Whether the cell is a thread's time on the CPU, which only completes its split into states. */
static inline bool cell_is_time_running(const struct event_kind *kind, const struct cell *cell)
{
    return kind->detail == DETAIL_STATE && cell_state(cell) == STATE_RUNNING;
}

/* What a file or a host says of a cell, beside its fields. */
struct cell_facts {
    uint64_t state, longest, cpu_time;
    bool is_idle, is_ongoing;
};

/* Returns the cell, whose detail is the id of its fields, with those facts that its event has. */
struct cell cell_with_facts(const struct event_kind *kind, struct cell cell,
                            struct cell_facts facts);
