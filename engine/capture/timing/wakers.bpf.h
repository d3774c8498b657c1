/* Who ends a wait: the thread that is running, unless an interrupt has borrowed its CPU. */
#pragma once

#include "engine/capture/timing/stacks.bpf.h"
#include "engine/capture/timing/throttling.bpf.h"

enum { TIMER_SOFTIRQ = 1, NET_TX_SOFTIRQ, NET_RX_SOFTIRQ, BLOCK_SOFTIRQ, IRQ_POLL_SOFTIRQ };
enum { HRTIMER_SOFTIRQ = 8, SERVING_SOFTIRQ = 0x100 /* in the preemption count */ };

#ifdef BPF_FOR_aarch64
enum { TIF_SIGPENDING = 0, KILL = 129, TKILL, TGKILL, RT_SIGQUEUEINFO = 138 };
#else
enum { TIF_SIGPENDING = 2, KILL = 62, RT_SIGQUEUEINFO = 129, TKILL = 200, TGKILL = 234 };
#endif
enum { PIDFD_SEND_SIGNAL = 424 };

/*
 * The waker of a wait of fewer nanoseconds is considered for a stack only in proportion, and then
 * stands for that many. So a storm of wake-ups seldom needs the waker's state.
 */
enum { SHORT_WAIT = 1 << 16 };

/* The argument is the softirq's number. */
int waits_softirq(struct bpf_raw_tracepoint_args *context);
SEC("raw_tp/softirq_entry") int waits_softirq(struct bpf_raw_tracepoint_args *context)
{
    struct cpu_state *cpu = this_cpu();
    if (cpu)
        cpu->softirq = (uint32_t)context->args[0];
    return 0;
}

static __always_inline int mark_timer(bool is_in_timer)
{
    struct cpu_state *cpu = this_cpu();
    if (cpu)
        cpu->is_in_timer = is_in_timer;
    return 0;
}

/* The end is attached first, so that no timer is seen to begin and never to end. */
int waits_timer_end(void);
SEC("raw_tp/hrtimer_expire_exit") int waits_timer_end(void)
{
    return mark_timer(false);
}

int waits_timer(void);
SEC("raw_tp/hrtimer_expire_entry") int waits_timer(void)
{
    return mark_timer(true);
}

static __always_inline uint32_t preempt_count(const struct task_struct *current)
{
#ifdef BPF_FOR_aarch64
    return (uint32_t)scheduled(current)->thread_info.preempt_count;
#else
    /* Both it and the run queue are variables of the CPU, and so always as far apart. */
    const char *run_queue = (const void *)scheduled(current)->se.cfs_rq->rq;
    uint32_t count = 0;
    bpf_probe_read_kernel(&count, sizeof count, run_queue + settings.preempt_count_offset);
    return count;
#endif
}

/* What the interrupt that is being served is for, or OBJECT_NONE if there is none. */
static __always_inline uint64_t interrupt_class(const struct task_struct *current,
                                                const struct cpu_state *cpu, bool ends_io_wait)
{
    uint32_t count = preempt_count(current);
    uint64_t other = ends_io_wait ? OBJECT_DISK : OBJECT_INTERRUPT;
    if (count & settings.hardirq_mask)
        return cpu->is_in_timer ? OBJECT_TIMER : other;
    if (!(count & SERVING_SOFTIRQ))
        return OBJECT_NONE;
    switch (cpu->softirq) {
    case TIMER_SOFTIRQ:
    case HRTIMER_SOFTIRQ:
        return OBJECT_TIMER;
    case NET_TX_SOFTIRQ:
    case NET_RX_SOFTIRQ:
        return OBJECT_NETWORK;
    case BLOCK_SOFTIRQ:
    case IRQ_POLL_SOFTIRQ:
        return OBJECT_DISK;
    default:
        return other;
    }
}

/* A signal that is blocked, and read from a signalfd, shows only in what its sender is doing. */
static __always_inline bool is_sending_signal(struct task_struct *task)
{
    if (task->flags & PF_KTHREAD || is_in_32_bit_call(task))
        return false;
    int number = user_syscall(user_registers(task));
    return number == KILL || number == TKILL || number == TGKILL || number == RT_SIGQUEUEINFO ||
           number == PIDFD_SEND_SIGNAL;
}

static __always_inline struct timing_key key_of_blocked(const struct wait_state *wait, uint32_t cpu)
{
    return (struct timing_key){.object = wait->object,
                               .site = wait->site,
                               .syscall = wait->syscall,
                               .cpu = (uint16_t)cpu,
                               .flags = wait->flags | (wait->is_signalled ? TIMING_SIGNALLED : 0),
                               .timed = TIMED_BLOCKED};
}

/* Returns whether this wake-up is one of those that get the waker's stack. */
static __always_inline bool stage_wakeup(const struct output *output, struct thread *waker,
                                         const struct task_struct *task, struct thread *woken)
{
    if (!takes_stacks() || waker->staged[FOR_WAKEUP].header.count)
        return false;
    uint64_t length = output->now - woken->wait.since;
    uint64_t weight = length > SHORT_WAIT ? length : SHORT_WAIT;
    struct timing_sum one = {.key = key_of_blocked(&woken->wait, bpf_get_smp_processor_id()),
                             .time = weight};
    enum choice choice = (enum choice)choose_stack(waker, &one, FOR_WAKEUP, output->now);
    if (choice == NO_STACK)
        return false;
    set_time(&one, length);
    one.time = choice == DRAWN_STACK ? weight + stack_threshold(FOR_WAKEUP) : weight;
    struct actor actor;
    identify_actor(&actor, task, woken);
    one.key.waker = object_of_actor(output, waker, &actor);
    stage(waker, FOR_WAKEUP, MESSAGE_WAKEUP, &one, choice);
    return true;
}

/* The argument is the thread that is being woken. This runs in the waker. */
int waits_waking(struct task_struct **context);
SEC("tp_btf/sched_waking") int waits_waking(struct task_struct **context)
{
    struct task_struct *task = context[0], *current = bpf_get_current_task_btf();
    struct thread *thread = known_thread(task);
    if (!thread || thread->wait.whereabouts == NOT_SEEN)
        return 0;
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    const struct output output = ring_output(context);
    struct wait_state *wait = &thread->wait;
    uint64_t interrupt = interrupt_class(current, cpu, wait->flags & TIMING_IO_WAIT);
    if (interrupt)
        wait->waker = (struct actor){.ids = interrupt};
    else
        identify_current(&wait->waker, current, cpu);
    wait->is_signalled = (scheduled(task)->thread_info.flags >> TIF_SIGPENDING & 1) ||
                         (!interrupt && is_sending_signal(current));
    if (!throttles_threads())
        wait->waker_throttler = find_throttler(wait->group);
    wait->woken_at = output.now;

    if (interrupt || wait->whereabouts != LEFT_BLOCKED || output.now <= wait->since)
        return 0;
    uint64_t length = output.now - wait->since;
    bool is_considered = length > hash_in(output.now, length) % SHORT_WAIT;
    struct thread *waker = is_considered ? known_thread(current) : NULL;
    if (!waker)
        return 0;
    /* Following spreads to those who hold up a followed thread, so that a chain can be walked. */
    if (settings.only_pid && length >= MILLISECOND)
        waker->is_followed = true;
    if (waker->is_exiting || !is_followed(current, waker) ||
        !stage_wakeup(&output, waker, task, thread))
        return 0;
    if (cpu->has_walker_hook)
        cpu->has_staged_wakeup = true;
    else
        send_staged(context, waker, FOR_WAKEUP);
    return 0;
}

/* It runs straight after waits_waking(), whose type of program cannot call a runtime's walker. */
int waits_waking_with_walkers(void *context);
SEC("raw_tp/sched_waking") int waits_waking_with_walkers(void *context)
{
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    cpu->has_walker_hook = true;
    if (!cpu->has_staged_wakeup)
        return 0;
    cpu->has_staged_wakeup = false;
    struct thread *waker = known_thread(bpf_get_current_task_btf());
    if (waker)
        send_stack(context, waker, FOR_WAKEUP, &raw_dispatcher);
    return 0;
}
