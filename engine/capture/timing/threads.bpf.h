/* What is kept for each thread, and which threads are followed. */
#pragma once

#include "engine/capture/kernel.bpf.h"
#include "engine/capture/timing/protocol.h"

const volatile struct timing_settings settings = {0};

/* 0 for a thread that viewer cannot see. A process's id is its leader's. */
static __always_inline int32_t pid_for_viewer(const struct task_struct *task)
{
    return id_in_namespace(task, settings.own_namespace);
}

#include "engine/capture/timing/members.bpf.h"
#include "engine/capture/timing/wait_state.bpf.h"

#define MILLISECOND UINT64_C(1000000)

/* Each has its own share of the stacks. */
enum stack_use { FOR_SYSCALL, FOR_WAIT, FOR_WAKEUP, STACK_USES };

enum { KNOWN_SITES = 128, KNOWN_OBJECTS = 4, RECENT_DESCRIPTORS = 32 };

struct single_message {
    struct timing_header header;
    struct timing_sum sum;
};

enum { MOST_STAGED_SUMS = 4 };

struct staged_message {
    struct timing_header header;
    struct timing_sum sums[MOST_STAGED_SUMS]; /* all of one site */
};

struct recent_descriptor {
    uint64_t object, found_at;
    uint32_t number;
};

/* The system call that a thread is in. It is kept only while system calls are timed. */
struct call {
    uint64_t start;        /* 0 when there is none, or its entry was not seen */
    uint64_t untold_entry; /* `start`, until someone takes it in order to count the entry */
    uint64_t object;
    uint32_t site;
    int16_t number;
    uint16_t flags;
    uint64_t last_other_call; /* when it last began one that can change any descriptor */
    struct recent_descriptor descriptors[RECENT_DESCRIPTORS];
};

/* All zeroes at first. */
struct thread {
    struct membership membership;
    bool is_followed; /* where only_pid is set */
    bool has_buffer, is_exiting;
    int32_t pid, tid; /* in viewer's namespace */
    struct call call;
    struct wait_state wait;

    uint64_t period_start; /* see begin_period() */
    uint32_t sent_singly;  /* in this period */
    uint64_t known_objects[KNOWN_OBJECTS];
    uint64_t described_at;           /* when it last sent an object's description */
    uint64_t usual_time[STACK_USES]; /* a moving mean */
    /* What waits to be sent with a stack. Its count is 0 when nothing does. */
    struct staged_message staged[STACK_USES];
    uint32_t walked_for; /* 1 + the use in each two bits, since one hook can interrupt another */
    uint32_t known_sites[KNOWN_SITES]; /* those that have had a stack */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

/* Reading a pointer from the stack makes a plain number of it for the verifier. */
static __always_inline uint64_t address_of(const void *pointer)
{
    uint64_t address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &pointer);
    return address;
}

/* The verifier checks a global function once, however often it is called. */
int read_ids(struct thread *thread, uint64_t address);
__attribute__((noinline)) int read_ids(struct thread *thread, uint64_t address)
{
    const struct task_struct *task = (const void *)address;
    if (thread) {
        thread->pid = pid_for_viewer(BPF_CORE_READ(task, group_leader));
        thread->tid = pid_for_viewer(task);
    }
    return 0;
}

/* Any thread's state, or NULL for want of memory. The verifier must know `task`'s type. */
static __always_inline struct thread *thread_of(struct task_struct *task)
{
    struct thread *thread =
        bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (thread && thread->membership.standing == STANDING_UNKNOWN)
        read_ids(thread, address_of(task));
    return thread;
}

static __always_inline bool is_in_target(struct task_struct *task, struct thread *thread)
{
    return is_member(&settings.target, settings.own_pid, task, &thread->membership);
}

static __always_inline bool is_followed(struct task_struct *task, struct thread *thread)
{
    return is_in_target(task, thread) &&
           (!settings.only_pid || thread->pid == settings.only_pid || thread->is_followed);
}

/* NULL for a thread that is not to be timed. */
static __always_inline struct thread *followed_thread(struct task_struct *task)
{
    struct thread *thread = thread_of(task);
    return thread && is_followed(task, thread) ? thread : NULL;
}

static __always_inline uint64_t hash_in(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Stands for the place in its code where a thread has entered the kernel. */
static __always_inline uint32_t site_at(const struct pt_regs *user, int syscall, enum timed timed)
{
    uint64_t hash = hash_in(user_pc(user) ^ (uint64_t)syscall << 48, (uint64_t)timed << 60);
    return (uint32_t)hash_in(hash, user->sp) | 1;
}

static __always_inline uint32_t site_of(struct task_struct *task, int syscall, enum timed timed)
{
    return site_at(user_registers(task), syscall, timed);
}
