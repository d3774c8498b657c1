#include "engine/profile/sample.h"

#include "engine/profile/off_cpu.h"
#include "engine/profile/trace.h"

void sample_count(struct profile *profile, const struct sample_record *sample)
{
    profile->store.open.tallies[TALLY_STACKS] += sample->has_stack;
    if (profile->source->events[sample->event].is_off_cpu) {
        off_cpu_keep_stack(profile, sample);
        return;
    }
    struct thread *thread = tasks_thread(&profile->tasks, &sample->head);
    struct spot spot = trace_intern(profile, thread, sample);
    cells_add(
        &profile->store.cells,
        cell_make(tasks_task_of(&profile->tasks, thread), sample->head.cpu, sample->event, spot, 0),
        1, sample->period);

    const struct event_kind *first = profile->source->events;
    uint64_t *activity = &profile->store.open.tallies[TALLY_ACTIVITY];
    if (!first->tracks_time)
        *activity += sample->period;
    else if (sample->event == 0 && sample->head.pid)
        *activity += busy_time(first, 1, sample->period);
}
