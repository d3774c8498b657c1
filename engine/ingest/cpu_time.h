/*
 * Time on a CPU, for samples of cycles. Their number does not tell it, since the kernel shortens
 * the period on a partly idle CPU; nor does their weight, since clock rates vary. So a clock runs
 * beside the counter, and what it measures on a CPU is charged to that CPU's next sample.
 */
#pragma once

#include "engine/base/clock.h"
#include "engine/store/cells.h"
#include "engine/store/details.h"

struct cpu_times {
    struct table cpus; /* by event and CPU */
};

void cpu_times_init(struct cpu_times *times);
void cpu_times_destroy(struct cpu_times *times);
/* Takes in a RECORD_CPU_TIME. */
void cpu_times_add(struct cpu_times *times, const struct sample_record *clock);
/* Returns the time that a sample of cycles is charged, as cpu_time_encode() gives it. */
uint32_t cpu_times_charge(struct cpu_times *times, const struct sample_record *sample);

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
