/*
 * A thread that is off its CPU is blocked, then runnable, then throttled and then runnable again,
 * though any of these phases may be missing. Each is an occurrence of its own.
 */
#pragma once

#include "engine/capture/timing/wakers.bpf.h"

enum phase { PHASE_BLOCKED, PHASE_QUEUED, PHASE_THROTTLED, PHASE_RELEASED, PHASES };

struct phases {
    uint64_t bounds[PHASES + 1]; /* each lasts from its own to the next */
    uint64_t throttler;
    uint64_t told_until; /* as it was taken from the thread */
    uint64_t present;    /* the `enum phase` that a sweep finds */
};

#define ALL_TOLD UINT64_MAX

/* For wherever in user code it was preempted. The stacks that are drawn share out the time. */
enum { SITE_OF_PREEMPTIONS = 2 };

static __always_inline bool is_asleep(const struct task_struct *task)
{
    return scheduled(task)->__state & ~(unsigned)TASK_WAKING;
}

static __always_inline uint16_t flags_of_sleep(const struct task_struct *task,
                                               const struct wait_state *wait)
{
    const struct task_struct___waits *kernels = scheduled(task);
    unsigned state = kernels->__state;
    bool is_uninterruptible =
        (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
    /* The freezer counts the parent of a vfork as frozen too, but that sleeps uninterruptibly. */
    if (state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN) ||
        (!is_uninterruptible && bpf_core_field_exists(kernels->frozen) &&
         BPF_CORE_READ_BITFIELD(kernels, frozen)))
        return TIMING_STOPPED;
    uint16_t flags = wait->wants_kernel_lock ? TIMING_KERNEL_LOCK : 0;
    if (is_uninterruptible && BPF_CORE_READ_BITFIELD(kernels, in_iowait))
        flags |= TIMING_IO_WAIT;
    if (task->flags & (PF_KTHREAD | PF_IO_WORKER))
        return flags || is_uninterruptible ? flags : TIMING_KERNEL_IDLE;
    return wait->syscall == NO_SYSCALL ? flags | TIMING_IN_FAULT : flags;
}

static __always_inline struct known_channel channel_at(const struct task_struct *task,
                                                       uint32_t descriptor)
{
    const struct fdtable___io *table = ((const struct task_struct___io *)task)->files->fdt;
    const struct file___io *file = NULL;
    if (descriptor < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(void *), table->fd + descriptor);
    return (struct known_channel){(uint64_t)file, BPF_CORE_READ(file, f_inode, i_ino), OBJECT_NONE};
}

static __always_inline bool is_channel(const struct object_ref *ref)
{
    if (ref->kind == OBJECT_IS_SOCKET)
        return ref->socket.protocol == PROTOCOL_TCP && ref->socket.role != SOCKET_UNUSED;
    return ref->kind == OBJECT_IS_PIPE && ref->number;
}

/* It is found when the wait begins, since the descriptor may be another's by its end. */
static __always_inline uint64_t object_of_wait(const struct output *output,
                                               struct task_struct *task, struct thread *thread,
                                               const void *user, bool is_32_bit)
{
    struct wait_state *wait = &thread->wait;
    if (settings.times_syscalls && thread->call.start)
        return thread->call.object;
    const struct syscall_traits *traits = traits_of((uint64_t)wait->syscall, is_32_bit);
    struct known_channel channel = {0};
    if (traits->use == USE_DESCRIPTOR) {
        channel = channel_at(task, (uint32_t)syscall_argument(user, traits->argument, is_32_bit));
        if (wait->channel.object && channel.file == wait->channel.file &&
            channel.inode_number == wait->channel.inode_number &&
            is_described(thread, wait->channel.object))
            return wait->channel.object;
    }
    wait->channel = channel;
    struct object_ref ref = {0};
    uint64_t id = object_of_syscall(&ref, task, wait->syscall, is_32_bit, !output->is_sweep);
    if (id && wait->channel.file && is_channel(&ref))
        wait->channel.object = id;
    if (!is_described(thread, id))
        describe_object(output, thread, &ref);
    return id;
}

/* Notes all but the time and the whereabouts of a thread that leaves its CPU, or is found off it.
 */
static __always_inline void begin_wait(const struct output *output, struct task_struct *task,
                                       struct thread *thread, bool is_blocked)
{
    struct wait_state *wait = &thread->wait;
    bool is_kernels = task->flags & (PF_KTHREAD | PF_IO_WORKER);
    const struct pt_regs *user = user_registers(task);
    int number = is_kernels ? NO_SYSCALL : user_syscall(user);
    wait->syscall = number >= 0 && number <= INT16_MAX ? (int16_t)number : NO_SYSCALL;
    bool is_in_call = wait->syscall != NO_SYSCALL;
    bool is_32_bit = is_in_call && is_in_32_bit_call(task);
    wait->flags = (is_32_bit ? TIMING_32_BIT : 0) | (is_blocked ? flags_of_sleep(task, wait) : 0);
    /* One call can wait in several ways, and a kernel thread's registers tell nothing. */
    uint32_t way = (uint32_t)wait->flags << 8;
    wait->site =
        is_blocked || is_in_call
            ? site_at(user, wait->syscall, is_blocked ? TIMED_BLOCKED : TIMED_RUNNABLE) ^ way
            : SITE_OF_PREEMPTIONS;
    wait->object = OBJECT_NONE;
    if (is_blocked && is_in_call && !(wait->flags & TIMING_STOPPED))
        wait->object = object_of_wait(output, task, thread, user, is_32_bit);
    wait->is_swept = wait->has_swept_stack = wait->left_throttled = false;
    if (!throttles_threads())
        wait->group = group_of(task);
    wait->moved_at = wait->throttler = wait->told_until = 0;
}

int find_phases(struct phases *phases, const struct wait_state *wait, const struct cpu_state *cpu,
                bool is_still_throttled, uint64_t now);
__attribute__((noinline)) int find_phases(struct phases *phases, const struct wait_state *wait,
                                          const struct cpu_state *cpu, bool is_still_throttled,
                                          uint64_t now)
{
    if (!phases || !wait || !cpu)
        return 0;
    uint64_t since = wait->since < now ? wait->since : now, queued_at = since;
    if (wait->whereabouts == LEFT_BLOCKED) {
        uint64_t woken_at = wait->woken_at;
        /* If its wake-up was missed, all is taken for sleep. */
        queued_at = !woken_at || woken_at > now ? now : woken_at > since ? woken_at : since;
    }
    struct throttling throttling = find_throttling(wait, is_still_throttled, cpu, queued_at, now);
    bool was_throttled = throttling.throttler && throttling.start < now;
    *phases = (struct phases){.bounds = {since, queued_at, was_throttled ? throttling.start : now,
                                         was_throttled ? throttling.end : now, now},
                              .throttler = throttling.throttler};
    return 0;
}

/* Makes the sum of a phase, and describes what it refers to. */
static __always_inline void sum_phase(const struct output *output, struct thread *thread,
                                      const struct phases *phases, enum phase phase, uint32_t cpu,
                                      struct timing_sum *sum)
{
    const struct wait_state *wait = &thread->wait;
    uint64_t start = phases->bounds[phase], end = phases->bounds[phase + 1];
    *sum = (struct timing_sum){.key = key_of_blocked(wait, cpu)};
    set_time(sum, end - start);
    if (phase == PHASE_BLOCKED) {
        if (wait->woken_at)
            sum->key.waker = object_of_actor(output, thread, &wait->waker);
        return;
    }
    sum->key.flags &= TIMING_32_BIT;
    if (phase == PHASE_THROTTLED) {
        sum->key.timed = TIMED_THROTTLED;
        sum->key.object = object_of_group(output, thread, phases->throttler);
        return;
    }
    struct actor holder = {0};
    find_holder(&holder, wait, cpu, start, end);
    sum->key.timed = TIMED_RUNNABLE;
    sum->key.object = OBJECT_NONE;
    sum->key.waker = object_of_actor(output, thread, &holder);
}

static __always_inline bool is_untold(const struct phases *phases, enum phase phase)
{
    uint64_t end = phases->bounds[phase + 1];
    return end > phases->bounds[phase] && end > phases->told_until;
}
