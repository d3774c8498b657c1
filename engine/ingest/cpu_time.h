/*
 * Time on a CPU, for samples of cycles. Their number does not tell it, since the kernel shortens
 * the period on a partly idle CPU; nor does their weight, since clock rates vary. So a clock runs
 * beside the counter, and what it measures on a CPU is charged to that CPU's next sample.
 */
#pragma once

#include "engine/store/cell_detail.h"

struct cpu_times {
    struct table cpus; /* by event and CPU */
};

void cpu_times_init(struct cpu_times *times);
void cpu_times_destroy(struct cpu_times *times);
/* Takes in a RECORD_CPU_TIME. */
void cpu_times_add(struct cpu_times *times, const struct sample_record *clock);
/* Returns the time that a sample of cycles is charged, as cpu_time_encode() gives it. */
uint32_t cpu_times_charge(struct cpu_times *times, const struct sample_record *sample);
