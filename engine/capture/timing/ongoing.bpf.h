/* What a sweep tells of a thread's waits: above all, the one that it is still in. */
#pragma once

#include "engine/capture/timing/phases.bpf.h"

/* A shorter wait makes do with the stack that its site has had. */
#define LONG_ENOUGH_FOR_STACK (50 * MILLISECOND)

#ifdef BPF_FOR_aarch64
enum { USER_REGISTERS = 33, FUTEX = 98 };
#else
enum { USER_REGISTERS = 17, FUTEX = 202 };
#endif
enum { MOST_KERNEL_FRAMES = 64 };

/* It would not fit on a program's stack. */
struct sweep_space {
    struct phases phases;
    struct single_message message;
    uint64_t chain[MOST_KERNEL_FRAMES], registers[USER_REGISTERS];
};

/* Only one sweep runs at a time. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct sweep_space));
} sweep_spaces SEC(".maps");

/* In perf's order. */
static __always_inline void copy_registers(uint64_t *to, const struct pt_regs *user)
{
#ifdef BPF_FOR_aarch64
    bpf_probe_read_kernel(to, USER_REGISTERS * sizeof *to, user);
#else
    *to++ = user->ax, *to++ = user->bx, *to++ = user->cx, *to++ = user->dx, *to++ = user->si;
    *to++ = user->di, *to++ = user->bp, *to++ = user->sp, *to++ = user->ip;
    *to++ = user->r8, *to++ = user->r9, *to++ = user->r10, *to++ = user->r11;
    *to++ = user->r12, *to++ = user->r13, *to++ = user->r14, *to = user->r15;
#endif
}

/* glibc waits for a mutex on its first word, for as long as that is 2. Returns its address, or 0.
 */
static __always_inline uint64_t awaited_mutex(struct task_struct *task,
                                              const struct timing_key *key)
{
    enum { COMMAND = 0x7f, WAIT = 0, WAIT_BITSET = 9, CONTENDED = 2 };
    if (key->timed != TIMED_BLOCKED || key->syscall != FUTEX || key->flags)
        return 0;
    const struct pt_regs___io *user = (const void *)user_registers(task);
    uint64_t command = syscall_argument(user, 1, false) & COMMAND;
    if ((command != WAIT && command != WAIT_BITSET) ||
        (uint32_t)syscall_argument(user, 2, false) != CONTENDED)
        return 0;
    return syscall_argument(user, 0, false);
}

static __always_inline void send_ongoing(const struct output *output, struct task_struct *task,
                                         struct thread *thread, struct sweep_space *space)
{
    struct single_message *message = &space->message;
    message->header = (struct timing_header){.message = MESSAGE_ONGOING, .count = 1};
    /* What an earlier wake-up has left says nothing of this wait. */
    if (message->sum.key.timed == TIMED_BLOCKED)
        message->sum.key = key_of_blocked(&thread->wait, output->cpu);
    struct swept header = swept_header(output, sizeof *message);
    header.mutex = awaited_mutex(task, &message->sum.key);
    uint64_t chain_size = 0, registers_size = 0;
    if (takes_stacks() && !thread->wait.has_swept_stack &&
        (message->sum.time >= LONG_ENOUGH_FOR_STACK ||
         !knows_site(thread, message->sum.key.site, false))) {
        thread->wait.has_swept_stack = true;
        long size = bpf_get_task_stack(task, space->chain, sizeof space->chain, 0);
        chain_size = size > 0 ? (uint64_t)size : 0;
        copy_registers(space->registers, user_registers(task));
        registers_size = task->flags & (PF_KTHREAD | PF_IO_WORKER) ? 0 : sizeof space->registers;
    }
    barrier_var(chain_size);
    if (chain_size > sizeof space->chain)
        return;
    header.kernel_depth = (uint16_t)(chain_size / sizeof *space->chain);
    header.register_count = (uint16_t)(registers_size / sizeof *space->registers);
    header.size += (uint32_t)(chain_size + registers_size);
    bpf_seq_write(output->file, &header, sizeof header);
    bpf_seq_write(output->file, message, sizeof *message);
    bpf_seq_write(output->file, space->chain, (uint32_t)chain_size);
    if (registers_size)
        bpf_seq_write(output->file, space->registers, sizeof space->registers);
}

/* A thread that has not switched since it has been followed. The hooks have the last word. */
static __always_inline void find_whereabouts(const struct output *output, struct task_struct *task,
                                             struct thread *thread)
{
    struct wait_state *wait = &thread->wait;
    enum whereabouts found = BPF_CORE_READ_BITFIELD(scheduled(task), on_cpu) ? ON_CPU
                             : is_asleep(task)                               ? LEFT_BLOCKED
                                                                             : LEFT_RUNNABLE;
    wait->since = output->now;
    wait->woken_at = wait->waker_throttler = 0;
    wait->is_signalled = false;
    if (__sync_val_compare_and_swap(&wait->whereabouts, NOT_SEEN, found) == NOT_SEEN &&
        found != ON_CPU)
        begin_wait(output, task, thread, found == LEFT_BLOCKED);
}

/*
 * Sets `phases->present`, and takes it upon itself to tell of the phases before that. False if the
 * switch-in has come first.
 */
int take_ended_phases(struct phases *phases, struct wait_state *wait, bool is_blocked);
__attribute__((noinline)) int take_ended_phases(struct phases *phases, struct wait_state *wait,
                                                bool is_blocked)
{
    if (!phases || !wait)
        return false;
    uint64_t now = phases->bounds[PHASES], began = phases->bounds[PHASE_QUEUED];
    phases->present = PHASE_QUEUED;
    if (is_blocked) {
        phases->present = PHASE_BLOCKED;
        phases->bounds[PHASE_QUEUED] = now;
        began = 0;
    } else if (phases->bounds[PHASE_RELEASED] < now) {
        phases->present = PHASE_RELEASED;
        began = phases->bounds[PHASE_RELEASED];
    } else if (phases->bounds[PHASE_THROTTLED] < now) {
        phases->present = PHASE_THROTTLED;
        began = phases->bounds[PHASE_THROTTLED];
    }
    uint64_t told = phases->told_until = wait->told_until;
    if (told == ALL_TOLD || __sync_val_compare_and_swap(&wait->told_until, told, began) != told)
        return false;
    wait->is_swept = true;
    return true;
}

/* Sends the phases that have ended, and leaves the present one in the message. False if there is
 * none. */
static __always_inline bool sweep_phases(const struct output *output, struct task_struct *task,
                                         struct thread *thread, const struct cpu_state *cpu,
                                         struct sweep_space *space)
{
    struct single_message *message = &space->message;
    struct wait_state *wait = &thread->wait;
    if (!wait->throttler && !is_asleep(task) && is_throttled(task)) {
        wait->throttler = find_throttler(group_of(task));
        wait->left_throttled = throttles_threads();
    }
    struct phases *phases = &space->phases;
    find_phases(phases, wait, cpu, is_throttled(task), output->now);
    if (!take_ended_phases(phases, wait,
                           wait->whereabouts == LEFT_BLOCKED &&
                               (is_asleep(task) || !wait->woken_at)))
        return false;
    message->header = (struct timing_header){.message = MESSAGE_SUMS, .count = 1, .is_alone = true};
#pragma nounroll
    for (enum phase phase = 0; phase < PHASES; phase++) {
        if (phase != phases->present && !is_untold(phases, phase))
            continue;
        sum_phase(output, thread, phases, phase, output->cpu, &message->sum);
        if (phase == phases->present)
            break;
        send_message(output, message, sizeof *message, phases->bounds[phase + 1]);
    }
    return true;
}

/* Tells of the state that a followed thread is in. */
static __always_inline void sweep_wait(const struct output *output, struct task_struct *task,
                                       struct thread *thread)
{
    struct wait_state *wait = &thread->wait;
    const struct cpu_state *cpu = state_of_cpu(output->cpu);
    struct sweep_space *space = bpf_map_lookup_elem(&sweep_spaces, &(uint32_t){0});
    if (!cpu || !space || task->flags & PF_EXITING)
        return;
    if (wait->whereabouts == NOT_SEEN)
        find_whereabouts(output, task, thread);
    if (wait->whereabouts != ON_CPU) {
        if (sweep_phases(output, task, thread, cpu, space))
            send_ongoing(output, task, thread, space);
        return;
    }
    uint64_t since = wait->since;
    space->message = (struct single_message){{.message = MESSAGE_ONGOING, .count = 1},
                                             {.key = {.site = SITE_OF_PREEMPTIONS,
                                                      .syscall = NO_SYSCALL,
                                                      .cpu = output->cpu,
                                                      .timed = TIMED_RUNNING}}};
    set_time(&space->message.sum, output->now > since ? output->now - since : 0);
    send_message(output, &space->message, sizeof space->message, since);
}
