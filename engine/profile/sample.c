#include "engine/profile/sample.h"

/* The stack of `address` when called from `caller`. */
static uint32_t push_frame(struct profile *profile, const struct thread *thread, uint64_t time,
                           enum mode mode, uint64_t address, uint32_t caller)
{
    struct stack key = {.module = MODULE_UNKNOWN, .caller = caller};
    const struct mapping *mapping =
        mode == MODE_USER ? maps_find(thread->process->maps, address) : NULL;
    if (mode == MODE_KERNEL) {
        key.module = profile->kernel;
        key.offset = address;
        jits_locate_kernel(&profile->jits, address, &key);
    } else if (mapping && mapping->module == MODULE_ANONYMOUS) {
        jits_locate(&profile->jits, thread, address, time, &key);
    } else if (mapping) {
        key.module = mapping->module;
        key.offset = address - mapping->start + mapping->offset;
    }
    uint32_t id = table_find(&profile->stacks.stacks, &key, STACK_KEY_SIZE);
    if (id)
        return id;
    struct witness witness = thread_witness(thread, mapping);
    return stacks_add(&profile->stacks, &key, &witness);
}

void sample_count(struct profile *profile, const struct sample_record *sample)
{
    struct thread *thread = tasks_thread(&profile->tasks, &sample->head);
    struct cell cell = {
        .task = tasks_task_of(&profile->tasks, thread),
        .stack = push_frame(profile, thread, sample->head.time, sample->mode, sample->ip, 0),
        .cpu = sample->head.cpu,
        .event = sample->event,
        .samples = 1,
        .weight = sample->period,
    };
    cells_add(&profile->store.cells, &cell);

    const struct event_kind *first = profile->source->events;
    uint64_t *activity = &profile->store.open.tallies[TALLY_ACTIVITY];
    if (!first->tracks_time)
        *activity += sample->period;
    else if (sample->event == 0 && sample->head.pid)
        *activity += busy_time(first, 1, sample->period);
}
