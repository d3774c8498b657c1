/*
 * The event "approximate": the frames of runtimes whose walker BPF cannot run, as the sampler reads
 * them. The kernel's samples only tell it which threads to read.
 */
#include "engine/ingest/trace.h"
#include "engine/model/registers.h"
#include "engine/runtimes/sampler.h"

struct state {
    struct sampler *sampler;
    uint64_t sampled, approximated; /* nanoseconds on a CPU, by the kernel and by the sampler */
};

static bool declare(struct kinds *kinds)
{
    return kinds->has_approximation;
}

/* Each thread's slot has the time at which the sampler was last reminded of it. */
static void hear_sample(struct tracker *tracker, struct thread *thread,
                        const struct sample_record *sample, struct cell cell)
{
    struct state *state = tracker->state;
    const struct source *source = tracker->ingest->profile.source;
    const struct runtime *runtime = thread->process->runtime;
    if (sample->event != 0 || !sample->head.pid)
        return;
    state->sampled += source->events->is_clock ? sample->period : cpu_time_decode(cell.detail);
    if (!runtime || !runtime->needs_sampler)
        return;
    void **slot = tracker_slot(tracker, thread);
    uint64_t *reminded = *slot = *slot ?: g_new0(uint64_t, 1);
    if (sample->head.time < *reminded + SECOND)
        return;
    struct unwind_input input;
    bool has_registers = (sample->has_stack || sample->has_stack_top) &&
                         registers_translate(source->machine, sample_stack(sample), &input);
    *reminded = has_registers ? sample->head.time : sample->head.time - SECOND * 9 / 10;
    state->sampler = state->sampler ?: sampler_new();
    sampler_watch(state->sampler, &(struct sampled_thread){
                                      .pid = sample->head.pid,
                                      .tid = sample->head.tid,
                                      .process_serial = thread->process->serial,
                                      .sp = has_registers ? input.registers[input.machine->sp] : 0,
                                      .wants_callers = sample->has_stack,
                                      .type = runtime->type,
                                      .settings = runtime->settings,
                                  });
}

/* The frames of one of the walks, as ids from the outside in. Returns how many there are. */
static size_t list_walk(struct ingest *ingest, struct thread *thread, const struct reading *reading,
                        unsigned which, uint32_t *ids)
{
    struct runtime_sample sample;
    const struct runtime *runtime =
        runtimes_prepare(&ingest->runtimes, thread, &reading->head, &sample);
    if (!runtime)
        return 0;
    uint64_t address = 0, pointer = 0;
    sample.native = &(struct trace){&address, &pointer, .count = 1, .capacity = 1, .checked = 1};
    sample.wants_callers = true;
    sample.walk = reading->words + (which ? reading->counts[0] : 0);
    sample.walk_count = reading->counts[which];
    struct runtime_frames frames = {.at = ingest->runtime_frames, .capacity = DEFAULT_MAX_STACK};
    runtime->type->list_frames(runtime->instance, &sample, &frames);
    /* A chain that does not reach its end was most likely changed under the walk. */
    size_t count = frames.is_cut ? 0 : frames.count;
    for (size_t i = 0; i < count; i++)
        ids[count - 1 - i] = stacks_runtime_frame(&ingest->profile.stacks, frames.at[i].function,
                                                  frames.at[i].line, thread);
    return count;
}

/* The walks agree on frames that are equal, and on one more whose line alone has moved on. */
static size_t count_agreed(const struct stacks *stacks, const uint32_t *first,
                           const uint32_t *second, size_t count)
{
    size_t agreed = 0;
    while (agreed < count && first[agreed] == second[agreed])
        agreed++;
    return agreed + (agreed < count && stacks_frame(stacks, first[agreed])->naming.function ==
                                           stacks_frame(stacks, second[agreed])->naming.function);
}

static void count_reading(struct tracker *tracker, const struct reading *reading)
{
    struct ingest *ingest = tracker->ingest;
    struct stacks *stacks = &ingest->profile.stacks;
    if (!tasks_process_lives(&ingest->profile.tasks, reading->head.pid, reading->process_serial))
        return;
    struct thread *thread = tasks_thread(&ingest->profile.tasks, &reading->head);
    if (thread->process->serial != reading->process_serial)
        return;
    uint32_t first[DEFAULT_MAX_STACK] = {0}, second[DEFAULT_MAX_STACK] = {0};
    size_t first_count = list_walk(ingest, thread, reading, 0, first);
    size_t second_count = list_walk(ingest, thread, reading, 1, second);
    size_t agreed = count_agreed(stacks, first, second, MIN(first_count, second_count));

    struct callchain stack = {
        .frame = stacks_named_frame(stacks, "[unknown]", "[not read]", 0, CODE_UNKNOWN)};
    stacks_frame(stacks, stack.frame)->is_machinery = true;
    if (agreed && !reading->wants_callers)
        stack.callers = stacks_push(stacks, STACK_FLAT, first[agreed - 1]);
    for (size_t i = 0; reading->wants_callers && i < agreed; i++)
        stack.callers = stacks_push(stacks, stack.callers, first[i]);
    tracker_count(tracker, thread,
                  (struct derived_sample){
                      .weight = reading->weight, .stack = stack, .cpu = reading->head.cpu});
    ((struct state *)tracker->state)->approximated += agreed ? reading->weight : 0;
}

static void count_readings(struct tracker *tracker, uint64_t time)
{
    struct state *state = tracker->state;
    for (struct reading *reading; state->sampler && (reading = sampler_take(state->sampler, time));
         g_free(reading))
        count_reading(tracker, reading);
}

/* Names are read from the process, so they should not wait for the end of the slice. */
static void hear(struct tracker *tracker, const struct record *tick)
{
    count_readings(tracker, tick->time);
}

static void end_slice(struct tracker *tracker, uint64_t time)
{
    const struct state *state = tracker->state;
    count_readings(tracker, time);
    struct profile *profile = &tracker->ingest->profile;
    /* Time on a CPU is no answer for one who asked about page faults. */
    bool stands_in = profile->source->events->tracks_time && state->approximated &&
                     state->approximated >= state->sampled / 2;
    profile->better_event = stands_in ? tracker->event : 0;
}

/* A reading does not depend on any record. */
static void forget(struct tracker *tracker G_GNUC_UNUSED, uint64_t time G_GNUC_UNUSED)
{
}

static void destroy(struct tracker *tracker)
{
    sampler_free(((struct state *)tracker->state)->sampler);
}

const struct tracker_type approximate_tracker = {
    .name = "approximate",
    .frequency = SAMPLER_FREQUENCY,
    .state_size = sizeof(struct state),
    .records = RECORD_BIT(RECORD_TICK),
    .declare = declare,
    .hear = hear,
    .hear_sample = hear_sample,
    .end_slice = end_slice,
    .forget = forget,
    .destroy = destroy,
};
