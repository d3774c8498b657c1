#include "engine/model/overhead.h"

#include <glib.h>

#include "engine/model/held.h"

/* However far off the prices are, a program that runs has not lost everything. */
#define MOST_LOST 0.95

/* Nanoseconds of plain work, and how many of each measured thing. `make bench` checks these. */
static const struct price {
    double work, interrupts, clock_readings;
} prices[CHORES] = {
    [CHORE_INTERRUPT] = {.interrupts = 1},
    [CHORE_PROBE] = {.work = 600},
    [CHORE_STEP] = {.interrupts = 0.8},
    [CHORE_HIT] = {.work = 300},
    [CHORE_RECORD] = {.work = 550, .clock_readings = 1},
    [CHORE_FRAME] = {.work = 40},
    [CHORE_COPIED_BYTE] = {.work = 0.15},
    [CHORE_WALK] = {.work = 1500},
    [CHORE_WALKED_WORD] = {.work = 60},
    [CHORE_TIMED_SYSCALL] = {.work = 420, .clock_readings = 2},
    [CHORE_TIMED_WAIT] = {.work = 800, .clock_readings = 2},
};

void overhead_count_record(uint64_t counts[CHORES], const struct sample_record *sample)
{
    counts[CHORE_RECORD]++;
    if (!sample->has_stack && !sample->has_stack_top)
        return;
    const struct sampled_stack *stack = sample_stack(sample);
    counts[CHORE_FRAME] += stack->kernel_depth + stack->user_depth;
    counts[CHORE_COPIED_BYTE] += stack->copy_size;
}

void overhead_count_heap_call(uint64_t counts[CHORES], const struct sample_record *sample)
{
    const struct heap_call *call = (const void *)(sample + 1);
    overhead_count_record(counts, sample);
    if (sample->head.type != RECORD_BRIEF || sample->raw_size < sizeof *call)
        return; /* a brief record is of the same hit */
    counts[CHORE_HIT]++;
    counts[CHORE_PROBE]++;
    counts[CHORE_STEP] += call->is_stepped;
}

double overhead_of_chores(const uint64_t chores[CHORES], const struct unit_costs *units)
{
    double time = 0;
    for (size_t i = 0; i < CHORES; i++) {
        const struct price *price = &prices[i];
        double each = price->work + price->interrupts * units->interrupt +
                      price->clock_readings * units->clock_reading;
        time += (double)chores[i] * each;
    }
    return time;
}

/* What idle CPUs have no room for is taken from all that runs, the target included. */
static double time_displaced(const struct cost_record *reading, uint64_t own_time)
{
    if (own_time <= reading->idle_time || !reading->target_time)
        return 0;
    double share = (double)reading->target_time /
                   (double)MAX(reading->busy_time, reading->target_time + own_time);
    return (double)(own_time - reading->idle_time) * share;
}

struct overhead overhead_estimate(const uint64_t chores[CHORES], const struct cost_record *reading,
                                  uint64_t own_time)
{
    if (!reading->span)
        return (struct overhead){0};
    double chore_time = overhead_of_chores(chores, &reading->units);
    double displaced = time_displaced(reading, own_time);
    /* A program that mostly sleeps is held up for a share of the time on the clock. */
    double out_of = (double)MAX(reading->target_time, reading->span / 2) + displaced;
    double lost = MIN(chore_time + displaced, MOST_LOST * out_of);
    return (struct overhead){.lost = (uint64_t)lost, .out_of = (uint64_t)out_of};
}
