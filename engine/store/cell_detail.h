/*
 * A cell's detail has the id of its fields' values in its low DETAIL_BITS. The bits above hold a
 * time on the CPU for cycles, and a bucket for a latency. With DETAIL_STATE it is all one state.
 */
#pragma once

#include "engine/base/clock.h"
#include "engine/store/cells.h"
#include "engine/store/details.h"

/*
 * The time of each of a cell's samples is part of its key, in the bits of its detail above the id,
 * so it survives all merging. It is a number of milliseconds, with an exponent.
 */
enum { CPU_TIME_MANTISSA_BITS = 4, CPU_TIME_BITS = CELL_DETAIL_BITS - DETAIL_BITS };

/* The bits of a detail for the longest time that fits and is at most `time`. */
uint32_t cpu_time_encode(uint64_t time);

/* The nanoseconds on a CPU that each sample of a cell with this detail stands for. */
static inline uint64_t cpu_time_decode(uint64_t detail)
{
    uint64_t bits = detail >> DETAIL_BITS;
    uint64_t mantissa = bits & LOW_BITS(CPU_TIME_MANTISSA_BITS);
    return (mantissa << (bits >> CPU_TIME_MANTISSA_BITS)) * MILLISECOND;
}

/* A peak is a positive float without this many of its last bits. */
enum { PEAK_DROPPED_BITS = 31 - CELL_PEAK_BITS };
enum { LATENCY_BUCKET_BITS = CELL_DETAIL_BITS - DETAIL_BITS };

/* Returns the cell without samples, in the bucket of that latency, and with that as its peak. */
struct cell cell_with_latency(struct cell cell, uint64_t span);

/* The longest latency in a cell, to five digits. */
static inline uint64_t cell_peak(const struct cell *cell)
{
    float peak;
    memcpy(&peak, &(uint32_t){cell_peak_bits(cell) << PEAK_DROPPED_BITS}, sizeof peak);
    return (uint64_t)MIN(peak, 1e18F);
}

/* The id of the cell's values of fields, or 0 if its event keeps something else in the detail. */
static inline uint32_t cell_fields_id(const struct event_kind *kind, const struct cell *cell)
{
    return kind->detail == DETAIL_STATE ? 0 : detail_id(cell->detail);
}

/* Whether the cell is a thread's time on the CPU, which only completes its split into states. */
static inline bool cell_is_time_running(const struct event_kind *kind, const struct cell *cell)
{
    return kind->detail == DETAIL_STATE && cell->detail == STATE_RUNNING;
}
