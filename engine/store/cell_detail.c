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
    uint32_t bits;
    memcpy(&bits, &(float){(float)MAX(span, 1)}, sizeof bits);
    cell.detail = (detail_id(cell.detail) | MIN((bits >> 21) - (127 << 2), 255) << DETAIL_BITS) &
                  LOW_BITS(CELL_DETAIL_BITS);
    cell.count = cell_count_of(0, bits >> 7);
    return cell;
}
