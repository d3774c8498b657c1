/*
 * Runs in the kernel before each sample. If the thread's process has a walker, this fills in what
 * a walk is given, and hands over to that walker.
 */
#include "engine/capture/walk_maps.bpf.h"

#include "engine/capture/kernel.bpf.h"

enum {
    FORKED_WITHOUT_EXEC = 0x40, /* the kernel's PF_FORKNOEXEC */
    MOST_GENERATIONS = 3,       /* a daemon forks twice */
};

/* A sample's context begins with the registers, in an order that is fixed for each machine. */
#ifdef BPF_FOR_aarch64
enum { CONTEXT_PC = 32 };

static __always_inline void read_registers(struct walk *walk, struct task_struct *task)
{
    const struct pt_regs *user = (const void *)bpf_task_pt_regs(task);
    walk->thread_pointer = task->thread.uw.tp_value;
    walk->pc = user->pc;
    walk->sp = user->sp;
    walk->fp = user->regs[29];
    bpf_core_read(walk->registers, sizeof user->regs, &user->regs);
    walk->registers[31] = walk->sp;
}
#else
enum { CONTEXT_PC = 16 };

static __always_inline void read_registers(struct walk *walk, struct task_struct *task)
{
    const struct pt_regs *user = (const void *)bpf_task_pt_regs(task);
    walk->thread_pointer = task->thread.fsbase;
    walk->pc = user->ip;
    walk->sp = user->sp;
    walk->fp = user->bp;
    const uint64_t in_order[] = {user->ax,  user->dx,  user->cx,  user->bx,  user->si,  user->di,
                                 user->bp,  user->sp,  user->r8,  user->r9,  user->r10, user->r11,
                                 user->r12, user->r13, user->r14, user->r15, user->ip};
    __builtin_memcpy(walk->registers, in_order, sizeof in_order);
}
#endif

const volatile struct dispatcher_settings settings = {0};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MOST_WALKED_PROCESSES);
    __uint(key_size, sizeof(int32_t));
    __uint(value_size, sizeof(struct walked_process));
} processes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, MOST_WALKERS);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(uint32_t));
} sample_walkers SEC(".maps"), trace_walkers SEC(".maps"), probe_walkers SEC(".maps"),
    timing_walkers SEC(".maps"), timing_probe_walkers SEC(".maps");

static __always_inline uint32_t own_tid(const struct task_struct *task)
{
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const struct upid *number = number_at(pid, BPF_CORE_READ(pid, level));
    return (uint32_t)BPF_CORE_READ(number, nr);
}

/* Until viewer has heard of a child, its parent's entry serves, since its memory is a copy. */
static __always_inline const struct walked_process *find_process(const struct task_struct *task)
{
#pragma nounroll
    for (int generation = 0; generation < MOST_GENERATIONS; generation++) {
        const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
        int32_t pid = id_in_namespace(leader, settings.own_namespace);
        const struct walked_process *process = bpf_map_lookup_elem(&processes, &pid);
        if (process || !(BPF_CORE_READ(leader, flags) & FORKED_WITHOUT_EXEC))
            return process;
        task = BPF_CORE_READ(leader, real_parent);
    }
    return NULL;
}

/* Returns the place of the walker that is to go on, with the scratch taken; or -1. */
static __always_inline int begin_walk(void *context, enum hook hook, enum dispatch dispatch)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct walked_process *process = task->mm ? find_process(task) : NULL;
    struct scratch *scratch = process ? scratch_of(hook) : NULL;
    if (!scratch)
        return -1;
    __sync_fetch_and_add(&scratch->users, 1);
    if (*(volatile uint32_t *)&scratch->users != 1) {
        scratch_release(scratch);
        /* So that this sample is not given the thread's last walk. */
        struct walk_header none = {.dispatch = DISPATCH_NONE};
        bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, &none, sizeof none);
        return -1;
    }
    struct walk *walk = &scratch->walk;
    walk->settings = process->settings;
    read_registers(walk, task);
    walk->tid = own_tid(task);
    walk->wants_callers = dispatch != DISPATCH_FLAT;
    __builtin_memset(walk->state, 0, sizeof walk->state);
    walk->count = 0;
    scratch->dispatch = (uint16_t)dispatch;
    scratch->sequel = (uint16_t)settings.sequel;
    scratch->memo_key = (uint64_t)walk->settings.tag << 32 | (uint32_t)task->pid;
    const struct memo *slot = memo_of(scratch);
    struct memo memo = slot ? *slot : (struct memo){0};
    walk->memo = (memo.value ^ memo.check) == scratch->memo_key ? memo.value : 0;
    return (int)(process->walker % MOST_WALKERS);
}

static __always_inline int hand_over(void *context, void *walkers, enum hook hook,
                                     enum dispatch dispatch)
{
    int walker = begin_walk(context, hook, dispatch);
    if (walker < 0)
        return end_walk(context, hook, settings.sequel);
    bpf_tail_call(context, walkers, (uint32_t)walker);
    /* That returns only if the walker has not been loaded for this hook. */
    struct scratch *scratch = scratch_of(hook);
    if (scratch)
        scratch_release(scratch);
    return end_walk(context, hook, settings.sequel);
}

int viewer_flat(int64_t *context);
SEC("perf_event") int viewer_flat(int64_t *context)
{
    bool is_in_kernel = context[CONTEXT_PC] < 0;
    if (is_in_kernel)
        return KEEP_SAMPLE;
    return hand_over(context, &sample_walkers, HOOK_SAMPLE, DISPATCH_FLAT);
}

int viewer_stacks(void *context);
SEC("perf_event") int viewer_stacks(void *context)
{
    return hand_over(context, &sample_walkers, HOOK_SAMPLE, DISPATCH_STACKS);
}

int viewer_trace(void *context);
SEC("tracepoint") int viewer_trace(void *context)
{
    return hand_over(context, &trace_walkers, HOOK_TRACEPOINT, DISPATCH_TRACEPOINT);
}

int viewer_probe(void *context);
SEC("kprobe") int viewer_probe(void *context)
{
    return hand_over(context, &probe_walkers, HOOK_PROBE, DISPATCH_PROBE);
}

int viewer_timing(void *context);
SEC("raw_tp") int viewer_timing(void *context)
{
    return hand_over(context, &timing_walkers, HOOK_TIMING, DISPATCH_TIMING);
}

int viewer_timing_probe(void *context);
SEC("kprobe") int viewer_timing_probe(void *context)
{
    return hand_over(context, &timing_probe_walkers, HOOK_TIMING_PROBE, DISPATCH_TIMING);
}
