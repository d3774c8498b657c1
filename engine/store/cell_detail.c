#include "engine/store/cell_detail.h"

uint32_t cpu_time_encode(uint64_t time)
{
    uint64_t mantissa = time / MILLISECOND, exponent = 0;
    for (; mantissa > LOW_BITS(CPU_TIME_MANTISSA_BITS); mantissa >>= 1)
        exponent++;
    uint64_t bits = MIN(exponent << CPU_TIME_MANTISSA_BITS | mantissa, LOW_BITS(CPU_TIME_BITS));
    return (uint32_t)(bits << DETAIL_BITS);
}

static uint32_t bits_of_span(uint64_t span)
{
    float nanoseconds = (float)MAX(span, 1);
    uint32_t bits;
    memcpy(&bits, &nanoseconds, sizeof bits);
    return bits;
}

/* A float's bits are a logarithm already: four buckets to each doubling, from one nanosecond. */
uint32_t latency_bucket(uint64_t span)
{
    enum { FLOAT_MANTISSA_BITS = 23, FLOAT_EXPONENT_BIAS = 127, BITS_PER_DOUBLING = 2 };
    uint32_t bucket = (bits_of_span(span) >> (FLOAT_MANTISSA_BITS - BITS_PER_DOUBLING)) -
                      (FLOAT_EXPONENT_BIAS << BITS_PER_DOUBLING);
    return MIN(bucket, BUCKET_ONGOING - 1);
}

static struct cell in_bucket(struct cell cell, uint32_t bucket)
{
    uint64_t rest = cell.detail & ~(LOW_BITS(LATENCY_BUCKET_BITS) << DETAIL_BITS);
    cell.detail = (rest | bucket << DETAIL_BITS) & LOW_BITS(CELL_DETAIL_BITS);
    return cell;
}

struct cell cell_with_latency(struct cell cell, uint64_t span)
{
    cell.count = cell_count_of(0, bits_of_span(span) >> PEAK_DROPPED_BITS);
    return in_bucket(cell, latency_bucket(span));
}

struct cell cell_as_ongoing(struct cell cell)
{
    return in_bucket(cell, BUCKET_ONGOING);
}

struct cell cell_with_facts(const struct event_kind *kind, struct cell cell,
                            struct cell_facts facts)
{
    uint32_t detail = cell.detail;
    if (kind->detail == DETAIL_STATE)
        detail =
            detail_of_wait(CLAMP(facts.state, STATE_RUNNING, STATE_BLOCKED), facts.is_idle, detail);
    else if (kind->tracks_time && !kind->is_clock)
        detail |= cpu_time_encode(facts.cpu_time);
    cell.detail = detail & LOW_BITS(CELL_DETAIL_BITS);
    if (kind->detail == DETAIL_LATENCY || (kind->detail == DETAIL_STATE && facts.longest))
        cell = cell_with_latency(cell, facts.longest);
    return kind->detail == DETAIL_STATE && facts.is_ongoing ? cell_as_ongoing(cell) : cell;
}
