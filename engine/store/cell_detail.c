#include "engine/store/cell_detail.h"

uint32_t cpu_time_encode(uint64_t time)
{
    uint64_t mantissa = time / MILLISECOND, exponent = 0;
    for (; mantissa > LOW_BITS(CPU_TIME_MANTISSA_BITS); mantissa >>= 1)
        exponent++;
    uint64_t bits = MIN(exponent << CPU_TIME_MANTISSA_BITS | mantissa, LOW_BITS(CPU_TIME_BITS));
    return (uint32_t)(bits << DETAIL_BITS);
}

/* A float's bits are a logarithm already: four buckets to each doubling, from one nanosecond. */
struct cell cell_with_latency(struct cell cell, uint64_t span)
{
    enum { FLOAT_MANTISSA_BITS = 23, FLOAT_EXPONENT_BIAS = 127, BITS_PER_DOUBLING = 2 };
    float nanoseconds = (float)MAX(span, 1);
    uint32_t bits;
    memcpy(&bits, &nanoseconds, sizeof bits);
    uint32_t bucket = (bits >> (FLOAT_MANTISSA_BITS - BITS_PER_DOUBLING)) -
                      (FLOAT_EXPONENT_BIAS << BITS_PER_DOUBLING);
    bucket = MIN(bucket, (uint32_t)LOW_BITS(LATENCY_BUCKET_BITS));
    cell.detail = (detail_id(cell.detail) | bucket << DETAIL_BITS) & LOW_BITS(CELL_DETAIL_BITS);
    cell.count = cell_count_of(0, bits >> PEAK_DROPPED_BITS);
    return cell;
}
