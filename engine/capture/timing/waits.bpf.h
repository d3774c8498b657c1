/*
 * Times each thread's waits. One is counted just after the thread has got a CPU again, when its
 * length is known, and the thread's own stack is still what it was.
 */
#pragma once

#include "engine/capture/timing/ongoing.bpf.h"

_Static_assert((int)PHASES <= (int)MOST_STAGED_SUMS, "a wait's phases share one stack");

/* The arguments are the parent and the child, which is about to be queued. */
int waits_fork(struct task_struct **context);
SEC("tp_btf/sched_process_fork") int waits_fork(struct task_struct **context)
{
    struct task_struct *child = context[1];
    struct thread *thread = followed_thread(child);
    if (!thread)
        return 0;
    const struct output output = ring_output(context);
    begin_wait(&output, child, thread, false);
    thread->wait.since = output.now;
    thread->wait.whereabouts = LEFT_RUNNABLE;
    return 0;
}

static __always_inline int mark_kernel_lock(bool is_wanted)
{
    struct thread *thread = known_thread(bpf_get_current_task_btf());
    if (thread)
        thread->wait.wants_kernel_lock = is_wanted;
    return 0;
}

int waits_lock_end(void);
SEC("raw_tp/contention_end") int waits_lock_end(void)
{
    return mark_kernel_lock(false);
}

/* The arguments are the lock and its kind. Linux has this from 5.19. */
int waits_lock(struct bpf_raw_tracepoint_args *context);
SEC("raw_tp/contention_begin") int waits_lock(struct bpf_raw_tracepoint_args *context)
{
    enum { SPINS = 1 };
    return context->args[1] & SPINS ? 0 : mark_kernel_lock(true);
}

/* The argument is a thread that is about to be given another CPU. */
int waits_migration(struct task_struct **context);
SEC("tp_btf/sched_migrate_task") int waits_migration(struct task_struct **context)
{
    struct task_struct *task = context[0];
    /* One that is being woken has not been queued yet. */
    struct thread *thread = scheduled(task)->__state ? NULL : known_thread(task);
    if (thread && thread->wait.whereabouts != NOT_SEEN) {
        thread->wait.first_cpu = cpu_of(task);
        thread->wait.moved_at = bpf_ktime_get_ns();
    }
    return 0;
}

static __always_inline bool record_phases(const struct output *output, struct task_struct *task,
                                          struct thread *thread, const struct cpu_state *cpu)
{
    struct wait_state *wait = &thread->wait;
    struct phases phases = {0};
    find_phases(&phases, wait, cpu, false, output->now);
    phases.told_until = __sync_lock_test_and_set(&wait->told_until, ALL_TOLD);
    struct staged_message *staged = &thread->staged[FOR_WAIT];
    const struct timing_sum whole = {.key.site = wait->site,
                                     .time = output->now - phases.bounds[0]};
    enum choice choice = takes_stacks()
                             ? (enum choice)choose_stack(thread, &whole, FOR_WAIT, output->now)
                             : NO_STACK;
    /* The sums so far belong to the stacks that were drawn before. */
    if (choice == DRAWN_STACK)
        flush_sums(output, task, thread);
    staged->header = (struct timing_header){
        .message = MESSAGE_SUMS, .is_drawn = choice == DRAWN_STACK, .is_alone = true};
    /* A busy thread's buffer is found once for all phases. */
    bool is_usual =
        choice == NO_STACK && !wait->is_swept && output->now - thread->period_start <= PERIOD;
    struct buffer *buffer = is_usual ? lock_buffer(task, thread) : NULL;
#pragma unroll
    for (enum phase phase = 0; phase < PHASES; phase++) {
        if (!is_untold(&phases, phase))
            continue;
        struct timing_sum *sum = &staged->sums[staged->header.count % MOST_STAGED_SUMS];
        sum_phase(output, thread, &phases, phase, bpf_get_smp_processor_id(), sum);
        if (choice != NO_STACK)
            staged->header.count++;
        else if (!buffer || !keep_in_locked_buffer(output, buffer, sum))
            add_occurrence(output, task, thread, sum, wait->is_swept);
    }
    if (buffer)
        unlock(&buffer->lock);
    return staged->header.count > 0;
}

static __always_inline bool is_being_killed(const struct task_struct *task)
{
    enum { SIGKILL = 9 };
    return scheduled(task)->pending.signal.sig[0] >> (SIGKILL - 1) & 1;
}

/* For the thread that has just got this CPU. Returns it if its wait is staged for a stack. */
static __always_inline struct thread *end_wait(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = known_thread(task);
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return NULL;
    identify_actor(&cpu->holder, task, thread);
    cpu->holder_pid = thread ? task->pid : 0;
    if (!thread || thread->wait.whereabouts == NOT_SEEN)
        return NULL;
    struct wait_state *wait = &thread->wait;
    const struct output output = {.context = context, .now = cpu->switched_at};
    /* Death is no answer to a long wait, such as a deadlock, so what the sweeps said is left. */
    bool has_ended = wait->whereabouts != ON_CPU && !(wait->is_swept && is_being_killed(task));
    bool is_staged = has_ended && record_phases(&output, task, thread, cpu);
    wait->woken_at = wait->waker_throttler = 0;
    wait->is_signalled = false;
    wait->since = output.now;
    wait->whereabouts = ON_CPU;
    return is_staged ? thread : NULL;
}

/* The argument is whether the scheduler has switched. Linux has this from 6.16. */
int waits_switch_in(struct bpf_raw_tracepoint_args *context);
SEC("raw_tp/sched_exit_tp") int waits_switch_in(struct bpf_raw_tracepoint_args *context)
{
    struct thread *thread = (uint8_t)context->args[0] ? end_wait(context) : NULL;
    if (thread)
        send_stack(context, thread, FOR_WAIT, &raw_dispatcher);
    return 0;
}

/* When that function returns, it has released the run queue's lock. */
int waits_switch_in_fallback(void *context);
SEC("kretprobe/finish_task_switch") int waits_switch_in_fallback(void *context)
{
    struct thread *thread = end_wait(context);
    if (thread)
        send_stack(context, thread, FOR_WAIT, &probe_dispatcher);
    return 0;
}

/*
 * The first argument is whether the running thread is preempted. This is attached last, so that
 * each wait that it begins is seen to end.
 */
int waits_switch_out(struct bpf_raw_tracepoint_args *context);
SEC("raw_tp/sched_switch") int waits_switch_out(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = known_thread(task);
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    const struct output output = ring_output(context);
    end_turn(cpu, task, thread, output.now);
    if (!thread)
        return 0;
    struct wait_state *wait = &thread->wait;
    if (task->flags & PF_EXITING || !is_followed(task, thread)) {
        wait->whereabouts = NOT_SEEN;
        return 0;
    }
    bool is_blocked = !(uint8_t)context->args[0] && scheduled(task)->__state;
    wait->since = output.now;
    begin_wait(&output, task, thread, is_blocked);
    if (is_throttled(task)) {
        cpu->throttled_at = output.now;
        cpu->throttled_group = group_of(task);
        cpu->throttler = find_throttler(cpu->throttled_group);
        wait->left_throttled = !is_blocked;
        wait->throttler = is_blocked ? 0 : cpu->throttler;
    }
    wait->whereabouts = is_blocked ? LEFT_BLOCKED : LEFT_RUNNABLE;
    return 0;
}
