#include "engine/ingest/off_cpu.h"

#include "engine/ingest/trace.h"

void off_cpu_keep_stack(struct profile *profile, const struct sample_record *sample)
{
    struct thread *thread = tasks_thread(&profile->tasks, &sample->head);
    if (sample->head.time < profile->gap_until)
        return;
    if (sample->head.type == RECORD_SAMPLE)
        thread->next_callchain = trace_intern(profile, thread, sample);
    else if (thread->state == STATE_UNKNOWN && !thread->exited)
        thread->callchain = trace_intern(profile, thread, sample);
}

void off_cpu_enter(struct profile *profile, struct thread *thread, uint64_t time,
                   enum thread_state state)
{
    uint64_t known_from = MAX(profile->cadence.start + profile_now(profile), profile->gap_until);
    uint64_t span = clock_span(MAX(thread->since, known_from), MIN(time, profile->slice_end));
    uint64_t elapsed = clock_span(MAX(thread->since, profile->cadence.start + profile_now(profile)),
                                  MIN(time, profile->slice_end));
    if (thread->has_met_gap && !thread->exited)
        profile->unfollowed += elapsed - (thread->state == STATE_UNKNOWN ? 0 : span);
    if (thread->state != STATE_UNKNOWN && span) {
        if (!thread->callchain.frame)
            thread->callchain = trace_intern_label(profile, LABEL_NO_STACK);
        struct cell cell =
            cell_make(tasks_task_of(&profile->tasks, thread), thread->cpu,
                      (unsigned)source_off_cpu_event(profile->source), thread->callchain, thread->state);
        cells_add(&profile->store.cells, cell, !thread->is_counted, span);
        thread->is_counted = true;
        profile->store.open.tallies[TALLY_STACKS] += thread->state != STATE_RUNNING;
    }
    thread->is_counted &= state == thread->state;
    thread->state = (uint8_t)state;
    thread->since = MAX(thread->since, time);
}

void off_cpu_switch(struct profile *profile, const struct count_record *change)
{
    const struct record *head = &change->head;
    struct thread *thread = head->pid > 0 ? tasks_thread(&profile->tasks, head) : NULL;
    if (!thread || thread->exited || head->time < profile->gap_until)
        return;
    if (change->count == SWITCH_FOUND_ASLEEP || change->count == SWITCH_FOUND_RUNNING) {
        if (thread->state != STATE_UNKNOWN)
            return;
        /* Had it switched earlier in this slice, a record would say so. */
        thread->state = change->count == SWITCH_FOUND_ASLEEP ? STATE_BLOCKED : STATE_RUNNING;
        thread->is_presumed = true;
        if (!thread->callchain.frame && thread->state == STATE_BLOCKED)
            thread->callchain = trace_intern_label(profile, profile->gap_until ? LABEL_NO_STACK
                                                                          : LABEL_ALREADY_ASLEEP);
        return;
    }
    /* The scan may have looked after this very switch, and seen the state that follows it. */
    if (thread->is_presumed && thread->state != STATE_UNKNOWN &&
        (change->count == SWITCH_IN) == (thread->state == STATE_RUNNING)) {
        thread->state = change->count == SWITCH_IN ? STATE_BLOCKED : STATE_RUNNING;
        thread->callchain = (struct callchain){0};
    }
    thread->is_presumed = false;
    off_cpu_enter(profile, thread, head->time,
                  change->count == SWITCH_IN          ? STATE_RUNNING
                  : change->count == SWITCH_PREEMPTED ? STATE_PREEMPTED
                                                      : STATE_BLOCKED);
    thread->cpu = head->cpu;
    thread->callchain = thread->next_callchain;
    thread->next_callchain = (struct callchain){0};
}

void off_cpu_charge_all(struct profile *profile, uint64_t time)
{
    FOR_EACH_THREAD (thread, &profile->tasks)
        off_cpu_enter(profile, thread, time, thread->state);
    profile->store.open.tallies[TALLY_UNFOLLOWED] += profile->unfollowed / MILLISECOND;
    profile->unfollowed %= MILLISECOND;
}

void off_cpu_forget(struct profile *profile, uint64_t time)
{
    FOR_EACH_THREAD (thread, &profile->tasks) {
        thread->has_met_gap |= thread->state != STATE_UNKNOWN;
        off_cpu_enter(profile, thread, time, STATE_UNKNOWN);
        thread->callchain = thread->next_callchain = (struct callchain){0};
    }
}
