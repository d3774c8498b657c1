#include "engine/query/selection.h"

static bool passes(const struct filter *filter, const struct subject *subject)
{
    uint64_t id = filter->key->of(subject).id;
    for (size_t i = 0; filter->any_of && i < filter->any_of->len; i++)
        if (g_array_index(filter->any_of, uint64_t, i) == id)
            return true;
    return !filter->any_of && filter->id == id;
}

/* The idle task also serves interrupts, which is work. Only a name tells the two apart. */
static bool is_idle_time(const struct profile *profile, const struct subject *subject)
{
    const struct frame *frame = subject->frame;
    return subject->task->pid == 0 && frame->kind == CODE_KERNEL &&
           (frame->naming.is_idle || !frame->named) &&
           profile->source->events[subject->cell->event].tracks_time;
}

bool selection_admits(const struct selection *selection, const struct cell *cell,
                      struct subject *subject)
{
    const struct profile *profile = selection->profile;
    const struct query *query = selection->query;
    uint32_t frame = stacks_at(&profile->stacks, cell->stack)->frame;
    *subject = (struct subject){cell, tasks_at(&profile->tasks, cell->task),
                                stacks_frame(&profile->stacks, frame), frame};
    if ((subject->frame->kind == CODE_KERNEL ? query->hide_kernel : query->hide_user) ||
        is_idle_time(profile, subject))
        return false;
    for (size_t i = 0; i < query->filter_count; i++)
        if (!passes(&query->filters[i], subject))
            return false;
    return true;
}
