#include "engine/ingest/sample.h"

#include "engine/ingest/trace.h"

/* A negative number, such as a failed call's result, weighs nothing. */
static uint64_t weight_of(const struct event_kind *kind, const struct sample_record *sample)
{
    uint64_t amount;
    if (!kind->weight)
        return sample->period;
    /* When every occurrence is sampled, a period is an amount of its own, such as a run time. */
    uint64_t occurrences = kind->period == 1 ? 1 : sample->period;
    return field_number(kind->weight, sample, &amount) && (int64_t)amount > 0 ? amount * occurrences
                                                                              : 0;
}

/* In both of these the idle task stands apart, since its time is no row. */
uint32_t sample_task(struct ingest *ingest, struct thread *thread, uint64_t time)
{
    struct profile *profile = &ingest->profile;
    if (profile->ignored.tasks && thread->process->pid)
        return ingest->any_task ?: (ingest->any_task = tasks_task_of(&profile->tasks, thread));
    if (!profile->ignored.cgroups)
        cgroups_follow(&ingest->cgroups, thread->process, time);
    identities_follow(&ingest->identities, thread->process, time);
    return tasks_task_of(&profile->tasks, thread);
}

struct callchain sample_callchain(struct ingest *ingest, const struct thread *thread,
                                  const struct sample_record *sample, struct trace *user)
{
    struct profile *profile = &ingest->profile;
    if (!profile->ignored.code || !thread->process->pid)
        return trace_intern(ingest, thread, sample, user);
    uint32_t *frame = &ingest->any_frames[sample->mode];
    if (!*frame)
        *frame = stacks_named_frame(&profile->stacks, "", "", sample->mode,
                                    sample->mode == MODE_KERNEL ? CODE_KERNEL : CODE_UNKNOWN);
    return (struct callchain){*frame, 0};
}

static void log_sample(struct profile *profile, const struct sample_record *sample,
                       struct cell cell, bool is_32_bit)
{
    const struct source *source = profile->source;
    struct logged_sample logged = {.cell = cell,
                                   .time = sample->head.time - profile->cadence.start};
    logged.cell.weight = sample->period;
    if (sample->raw_size && source->fields) {
        g_autoptr(GString) fields = g_string_new(NULL);
        fields_describe(fields, source->fields, sample, source->machine, is_32_bit);
        logged.fields = text_new(fields->str);
    }
    g_array_append_val(profile->log, logged);
}

void sample_count(struct ingest *ingest, const struct sample_record *sample)
{
    struct profile *profile = &ingest->profile;
    assert(sample->event < profile->source->event_count);
    const struct event_kind *first = profile->source->events, *kind = first + sample->event;
    uint64_t *tallies = profile->store.open.tallies;
    tallies[sample->has_stack ? TALLY_STACKS : TALLY_FLAT] += !kind->topic;
    struct thread *thread = tasks_thread(&profile->tasks, &sample->head);

    bool is_32_bit = thread->process->is_32_bit;
    struct trace user;
    user.count = 0;
    struct callchain callchain = sample_callchain(ingest, thread, sample, &user);
    if (ingest->observer)
        ingest->observer->hear_sample(ingest->observer, ingest, sample, &user);
    uint32_t detail =
        sample->raw_size && !kind->holds ? details_intern(&profile->details, sample, is_32_bit) : 0;
    if (kind->tracks_time && !kind->is_clock)
        detail |= cpu_times_charge(&ingest->cpu_times, sample);
    struct cell cell =
        cell_make(sample_task(ingest, thread, sample->head.time),
                  profile->ignored.cpus ? 0 : sample->head.cpu, sample->event, callchain, detail);
    if (!kind->holds)
        cells_add(&profile->store.cells, cell, 1, weight_of(kind, sample));

    if (profile->log)
        log_sample(profile, sample, cell, is_32_bit);
    if (!first->tracks_time) {
        tallies[TALLY_ACTIVITY] += kind->topic ? 0 : sample->period;
    } else if (kind == first && sample->head.pid) {
        uint64_t cpu_time = kind->is_clock ? sample->period : cpu_time_decode(detail);
        tallies[TALLY_ACTIVITY] += cpu_time;
        busy_time_add(profile->busy, sample->head.time - profile->cadence.start, cpu_time);
    }
    if (ingest->trackers.count)
        trackers_hear_sample(&ingest->trackers, thread, sample, cell);
    if (profile->events && !kind_follows_time(kind) && !kind->holds)
        event_ring_add(profile->events, sample, cell, is_32_bit);
}

void sample_prefetch(struct ingest *ingest, const void *const *records, size_t count)
{
    struct profile *profile = &ingest->profile;
    const struct sample_record *samples[TABLE_BATCH];
    const struct thread *threads[TABLE_BATCH];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        samples[found] = records[i];
        prefetch(tasks_recent(&profile->tasks, samples[found]->head.tid));
        found += samples[found]->head.type == RECORD_SAMPLE;
    }
    for (size_t i = 0; i < found; i++)
        prefetch(threads[i] = *tasks_recent(&profile->tasks, samples[i]->head.tid));
    for (size_t i = 0; i < found; i++)
        if (threads[i])
            prefetch(threads[i]->process);
    if (!profile->ignored.code)
        trace_prefetch(ingest, samples, threads, found);
}
