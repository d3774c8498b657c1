/* What is kept for each thread about its waits, and the kernel's structures that tell of them. */
#pragma once

#include "engine/capture/kernel.bpf.h"
#include "engine/model/timing.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct list_head___waits {
    struct list_head___waits *next;
};

struct hrtimer___waits {
    int64_t _softexpires;
};

struct cfs_bandwidth___waits {
    int64_t period;
    uint64_t quota, runtime;
    struct hrtimer___waits period_timer;
    struct list_head___waits throttled_cfs_rq;
};

struct cgroup_subsys_state___waits {
    void *cgroup;
    uint64_t serial_nr;
};

struct task_group___waits {
    struct cgroup_subsys_state___waits css;
    struct task_group___waits *parent;
    struct cfs_bandwidth___waits cfs_bandwidth;
};

struct cfs_rq___waits {
    struct rq *rq;
    int throttle_count;
};

struct sched_entity___waits {
    struct cfs_rq___waits *cfs_rq;
};

struct thread_info___waits {
    unsigned long flags;
    uint64_t preempt_count; /* on arm64 */
};

struct sigpending___waits {
    struct {
        unsigned long sig[1];
    } signal;
};

struct task_struct___waits {
    struct thread_info___waits thread_info;
    unsigned __state; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
    int on_cpu;
    struct sched_entity___waits se;
    struct task_group___waits *sched_task_group;
    bool throttled;
    unsigned in_iowait : 1, frozen : 1;
    char comm[16];
    struct sigpending___waits pending;
};
#pragma clang attribute pop

static __always_inline struct task_struct___waits *scheduled(const struct task_struct *task)
{
    return (void *)task;
}

/* The kernel's bits in a task's state, and in its flags. */
enum {
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_STOPPED = 0x4,
    TASK_TRACED = 0x8,
    TASK_WAKING = 0x200,
    TASK_NOLOAD = 0x400,
    TASK_FROZEN = 0x8000,
};
enum { PF_EXITING = 0x4, PF_IO_WORKER = 0x10, PF_KTHREAD = 0x200000 };

/* A thread as it was at some moment, or else one of the objects below FIRST_OBJECT. */
struct actor {
    union {
        struct {
            int32_t pid, tid;
        };
        uint64_t ids;
    };
    uint64_t name[2]; /* zeroes for an object, which `ids` then is */
};

/* A pipe or a TCP connection is the same object for as long as it has the same inode. */
struct known_channel {
    uint64_t file, inode_number; /* the first is the kernel's address */
    uint64_t object;             /* or OBJECT_NONE */
};

enum whereabouts { NOT_SEEN, ON_CPU, LEFT_BLOCKED, LEFT_RUNNABLE };

/*
 * A wake-up can come before the thread has left its CPU, and on another CPU at the same moment. So
 * the waker writes only its own members, and they are put together with the rest at the switch-in.
 */
struct wait_state {
    uint64_t whereabouts; /* enum whereabouts */
    uint64_t since;
    uint64_t told_until; /* what ended by then has been sent; it is taken atomically */
    uint64_t object;
    struct known_channel channel; /* the last that it waited on */
    uint32_t site;
    int16_t syscall;
    uint16_t flags;
    bool is_swept, has_swept_stack;
    bool wants_kernel_lock;
    bool left_throttled;
    uint32_t first_cpu; /* where it was queued until `moved_at` */
    uint64_t moved_at;  /* or 0 */
    uint64_t group;     /* the address of its task group */
    uint64_t throttler; /* the address of the task group that has run out of quota, or 0 */

    /* The waker's. */
    uint64_t woken_at; /* or 0 */
    struct actor waker;
    uint64_t waker_throttler; /* a group that had no quota left at the wake-up */
    bool is_signalled;
};
