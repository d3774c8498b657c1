#include "engine/ingest/cpu_time.h"

struct cpu_time {
    uint64_t key;
    uint64_t uncharged, uncharged_idle; /* to tasks, and to the idle task */
    double time, cycles;                /* of tasks, so far */
};

void cpu_times_init(struct cpu_times *times)
{
    table_init(&times->cpus, sizeof(uint64_t), sizeof(struct cpu_time));
}

void cpu_times_destroy(struct cpu_times *times)
{
    table_destroy(&times->cpus);
}

static struct cpu_time *cpu_time_of(struct cpu_times *times, const struct sample_record *sample)
{
    uint64_t key = (uint64_t)sample->event << CELL_CPU_BITS | MIN(sample->head.cpu, CPU_UNKNOWN);
    return table_entry(&times->cpus, &key, sizeof key);
}

void cpu_times_add(struct cpu_times *times, const struct sample_record *clock)
{
    struct cpu_time *cpu = cpu_time_of(times, clock);
    cpu->uncharged = saturating_add(cpu->uncharged, clock->period);
    cpu->time += (double)clock->period;
}

/* What the encoding rounds off stays for the next sample. */
static uint32_t take(uint64_t *uncharged)
{
    uint32_t detail = cpu_time_encode(*uncharged);
    assert(cpu_time_decode(detail) <= *uncharged);
    *uncharged -= cpu_time_decode(detail);
    return detail;
}

uint32_t cpu_times_charge(struct cpu_times *times, const struct sample_record *sample)
{
    struct cpu_time *cpu = cpu_time_of(times, sample);
    if (sample->head.pid || sample->mode != MODE_KERNEL) {
        cpu->cycles += (double)sample->period;
        return take(&cpu->uncharged);
    }
    /*
     * The clock leaves the idle task out, since it would count its sleep. The interrupts that it
     * serves are taken to run at the rate that tasks have on this CPU.
     */
    double time = cpu->cycles > 0 ? (double)sample->period * cpu->time / cpu->cycles : 0;
    cpu->uncharged_idle = saturating_add(cpu->uncharged_idle, (uint64_t)MIN(time, (double)SECOND));
    return take(&cpu->uncharged_idle);
}
