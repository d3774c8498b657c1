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

static inline uint64_t cpu_time_decode(uint64_t detail)
{
    uint64_t bits = detail >> DETAIL_BITS;
    uint64_t mantissa = bits & LOW_BITS(CPU_TIME_MANTISSA_BITS);
    return (mantissa << (bits >> CPU_TIME_MANTISSA_BITS)) * MILLISECOND;
}

/* Puts the cell in the bucket of that latency. */
struct cell cell_with_latency(struct cell cell, uint64_t span);

/* The longest latency in a cell, to five digits. */
static inline uint64_t cell_peak(const struct cell *cell)
{
    float peak;
    memcpy(&peak, &(uint32_t){cell_peak_bits(cell) << 7}, sizeof peak);
    return (uint64_t)MIN(peak, 1e18F);
}
