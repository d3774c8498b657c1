/* Who has held each CPU lately, and so who ran instead of a thread that was runnable. */
#pragma once

#include "engine/capture/timing/calls.bpf.h"

/*
 * Time is divided into steps of a quarter of a millisecond, and a turn on the CPU is kept only if a
 * step begins in it. So threads are remembered in proportion to the time that they took.
 */
enum { STEP_SHIFT = 18, KEPT_TURNS = 16, MOST_CPUS = 1024 };

struct turn {
    uint64_t last_step;
    struct actor holder;
};

struct cpu_state {
    uint64_t switched_at;
    struct actor holder, last_holder;
    uint64_t turn_count;
    /* The latest thread to leave because its group was throttled. */
    uint64_t throttled_at, throttled_group, throttler;
    int32_t holder_pid; /* the kernel's own number for the holder */
    uint32_t softirq;   /* the latest to begin */
    bool is_in_timer, has_staged_wakeup, has_walker_hook;
    _Alignas(64) struct turn turns[KEPT_TURNS];
};

/* Not a map for each CPU, since one CPU reads another's. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MOST_CPUS);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct cpu_state));
} cpu_states SEC(".maps");

static __always_inline struct cpu_state *state_of_cpu(uint32_t cpu)
{
    return bpf_map_lookup_elem(&cpu_states, &cpu);
}

static __always_inline struct cpu_state *this_cpu(void)
{
    return state_of_cpu(bpf_get_smp_processor_id());
}

/*
 * The scheduler's hooks must not allocate. A thread has its state from its birth or from the first
 * sweep, unless it is a CPU's idle task or is outside viewer's namespace.
 */
static __always_inline struct thread *known_thread(struct task_struct *task)
{
    return task->pid ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
}

static __always_inline void identify_actor(struct actor *actor, const struct task_struct *task,
                                           const struct thread *thread)
{
    if (!task->pid) {
        *actor = (struct actor){.ids = OBJECT_IDLE};
        return;
    }
    actor->pid = thread ? thread->pid : 0;
    actor->tid = thread ? thread->tid : 0;
    const uint64_t *name = (const void *)scheduled(task)->comm;
    actor->name[0] = name[0];
    actor->name[1] = name[1];
}

/* The running thread's ids were noted when it got the CPU, if that was seen. */
static __always_inline void identify_current(struct actor *actor, struct task_struct *current,
                                             const struct cpu_state *cpu)
{
    bool is_noted = cpu->holder_pid == current->pid;
    identify_actor(actor, current, is_noted ? NULL : known_thread(current));
    if (is_noted && current->pid)
        actor->ids = cpu->holder.ids;
}

/* Its id as an object, described. `user` is the thread that is about to refer to it. */
static __always_inline uint64_t object_of_actor(const struct output *output, struct thread *user,
                                                const struct actor *actor)
{
    if (!actor->name[0] && actor->ids < FIRST_OBJECT)
        return actor->ids;
    uint64_t id = hash_in(hash_in(actor->name[0], actor->ids), actor->name[1]) | FIRST_OBJECT;
    if (is_described(user, id))
        return id;
    struct description_slot *slot = lock_description_slot();
    if (!slot)
        return id;
    struct described_object *object = &slot->message.object;
    object->head = (struct object_description){.id = id,
                                               .kind = OBJECT_IS_THREAD,
                                               .size = sizeof actor->name,
                                               .pid = actor->pid,
                                               .tid = actor->tid};
    __builtin_memcpy(object->names, actor->name, sizeof actor->name);
    send_slot(output, user, slot);
    return id;
}

static __always_inline void end_turn(struct cpu_state *cpu, const struct task_struct *task,
                                     const struct thread *thread, uint64_t now)
{
    identify_actor(&cpu->last_holder, task, thread);
    if (now >> STEP_SHIFT != cpu->switched_at >> STEP_SHIFT)
        cpu->turns[cpu->turn_count++ % KEPT_TURNS] =
            (struct turn){now >> STEP_SHIFT, cpu->last_holder};
    cpu->switched_at = now;
}

/*
 * Draws a moment from `start` to `end` and finds who then held the CPU that the thread waited for.
 * Over many waits each holder gets its true share.
 */
int draw_holder(struct actor *holder, const struct wait_state *wait, uint32_t last_cpu,
                uint64_t start, uint64_t end);
__attribute__((noinline)) int draw_holder(struct actor *holder, const struct wait_state *wait,
                                          uint32_t last_cpu, uint64_t start, uint64_t end)
{
    uint64_t steps = (end >> STEP_SHIFT) - (start >> STEP_SHIFT);
    if (!holder || !wait || !steps)
        return 0;
    uint64_t step = (end >> STEP_SHIFT) - hash_in(start, end) % steps;
    bool is_before_move = step << STEP_SHIFT < wait->moved_at;
    const struct cpu_state *cpu = state_of_cpu(is_before_move ? wait->first_cpu : last_cpu);
    if (!cpu)
        return 0;
    *holder = cpu->holder;
#pragma nounroll
    for (uint64_t age = 1; age <= KEPT_TURNS; age++) {
        const struct turn *turn = &cpu->turns[(cpu->turn_count - age) % KEPT_TURNS];
        if (turn->last_step < step)
            break;
        *holder = turn->holder;
    }
    return 0;
}

/* A wait within one step goes to whoever ran last. */
static __always_inline void find_holder(struct actor *holder, const struct wait_state *wait,
                                        uint32_t last_cpu, uint64_t start, uint64_t end)
{
    const struct cpu_state *cpu = state_of_cpu(last_cpu);
    if (start >> STEP_SHIFT != end >> STEP_SHIFT)
        draw_holder(holder, wait, last_cpu, start, end);
    else if (cpu)
        *holder = cpu->last_holder;
}
