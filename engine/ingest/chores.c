#include "engine/ingest/chores.h"

#include "engine/model/open_calls.h"
#include "engine/model/timing.h"

/* The kernel counts its own events as they occur. Hardware counts for nothing, and interrupts. */
static void count_causes(uint64_t counts[CHORES], const struct event_kind *kind, uint64_t samples,
                         uint64_t period)
{
    uint32_t type = kind->attr.type;
    bool is_counted_by_kernel =
        kind->is_probe || type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_SOFTWARE;
    if (kind->is_clock || !is_counted_by_kernel) {
        counts[CHORE_INTERRUPT] += samples;
        return;
    }
    /* When every occurrence is sampled, a period is an amount of its own, such as a run time. */
    uint64_t hits = kind->period == 1 ? samples : samples * period;
    counts[CHORE_HIT] += hits;
    counts[CHORE_PROBE] += kind->has_hits ? hits : 0;
}

/* A fault that is not sampled costs next to nothing beside the fault itself. */
static void count_held(uint64_t counts[CHORES], const struct event_kind *kind,
                       const struct sample_record *sample)
{
    if (kind->holds == HOLDS_BLOCKS)
        overhead_count_heap_call(counts, sample);
    else
        overhead_count_record(counts, sample);
}

static void count_timing(uint64_t counts[CHORES], const struct sample_record *record)
{
    const struct timing_header *header = (const void *)(record + 1);
    const struct timing_sum *sums = (const void *)(header + 1);
    if (record->raw_size < sizeof *header || header->message != MESSAGE_SUMS ||
        record->raw_size < sizeof *header + header->count * sizeof *sums)
        return;
    overhead_count_record(counts, record);
    for (const struct timing_sum *sum = sums; sum < sums + header->count; sum++) {
        if (sum->key.timed == TIMED_SYSCALL)
            counts[CHORE_TIMED_SYSCALL] += sum->count;
        else if (sum->key.timed == TIMED_RUNNABLE) /* each wait has this phase once */
            counts[CHORE_TIMED_WAIT] += sum->count;
    }
}

/* A record that is dropped has cost all but its writing. */
static void count_lost(uint64_t counts[CHORES], const struct source *source,
                       const struct count_record *lost)
{
    if (lost->event < source->event_count && !source->events[lost->event].is_derived)
        count_causes(counts, &source->events[lost->event], lost->count, 1);
    else
        counts[CHORE_HIT] += lost->count;
}

void chores_count(struct chores *chores, const struct source *source, const struct record *record)
{
    if (chores->only_pid && record->pid != chores->only_pid && record->type != RECORD_LOST)
        return;
    uint64_t *counts = chores->counts;
    const void *whole = record;
    const struct sample_record *sample = whole;
    switch (record->type) {
    case RECORD_BRIEF:
    case RECORD_SAMPLE:
        if (source->events[sample->event].holds) {
            count_held(counts, &source->events[sample->event], sample);
            break;
        }
        /* The idle task loses nothing. */
        if (!record->pid && sample->mode == MODE_KERNEL)
            break;
        overhead_count_record(counts, sample);
        count_causes(counts, &source->events[sample->event], 1, sample->period);
        if (source->events[sample->event].has_hits && probe_hit_of(sample))
            counts[CHORE_STEP] += probe_hit_of(sample)->is_stepped * sample->period;
        if (sample->event == 0 && source->events->is_clock)
            chores->sampled_time += sample->period;
        break;
    case RECORD_SWITCH_STACK:
        overhead_count_record(counts, sample);
        break;
    case RECORD_SWITCH:
        counts[CHORE_HIT]++;
        counts[CHORE_RECORD]++;
        break;
    case RECORD_TIMING:
        count_timing(counts, sample);
        break;
    case RECORD_WALK:
        counts[CHORE_WALK]++;
        counts[CHORE_WALKED_WORD] += ((const struct walk_record *)whole)->count;
        break;
    case RECORD_LOST:
        count_lost(counts, source, whole);
        break;
    default:
        break;
    }
}

struct overhead chores_settle(struct chores *chores, const struct cost_record *reading)
{
    struct cost_record whole = *reading;
    whole.target_time = reading->target_time ?: chores->sampled_time;
    uint64_t own_time = chores->own_time ? clock_span(chores->own_time, reading->cpu_time) : 0;
    struct overhead overhead = {0};
    if (reading->head.pid == chores->only_pid)
        overhead = overhead_estimate(chores->counts, &whole, own_time);
    *chores = (struct chores){.own_time = reading->cpu_time, .only_pid = reading->head.pid};
    return overhead;
}
