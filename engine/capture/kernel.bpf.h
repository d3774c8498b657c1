/*
 * The kernel's types that several BPF programs read. A header that needs more members declares a
 * type of its own, such as `struct task_struct___waits`, and casts.
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include <stdbool.h>
#include <stdint.h>

enum { MOST_NAMESPACE_LEVELS = 8 };

/* The members of the kernel's structures that are needed. libbpf finds their places by name. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
    unsigned inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

#ifdef BPF_FOR_aarch64
struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};

struct thread_info {
    unsigned cpu;
    unsigned long flags;
};

struct pt_regs {
    uint64_t regs[31], sp, pc;
    int syscallno;
};
#else
struct thread_struct {
    unsigned long fsbase;
};

struct thread_info {
    unsigned cpu;
    unsigned status;
};

struct pt_regs {
    unsigned long orig_ax;
    unsigned long ax, dx, cx, bx, si, di, bp, sp, r8, r9, r10, r11, r12, r13, r14, r15, ip;
};
#endif

struct task_struct {
    struct thread_info thread_info;
    unsigned flags;
    int pid, tgid;
    struct mm_struct *mm;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct thread_struct thread;
};

struct task_struct___before_5_16 {
    unsigned cpu;
};
#pragma clang attribute pop

/* The CPU that a thread runs on, or last ran on. The verifier must know `task`'s type. */
static __always_inline uint32_t cpu_of(const struct task_struct *task)
{
    const struct task_struct___before_5_16 *old = (const void *)task;
    return bpf_core_field_exists(old->cpu) ? old->cpu : task->thread_info.cpu;
}

/* A task has a number in its own namespace and in each one above. The outermost is at level 0. */
static __always_inline const struct upid *number_at(const struct pid *pid, uint64_t level)
{
    return (const void *)((const char *)&pid->numbers + level * bpf_core_type_size(struct upid));
}

/* A thread's id in the PID namespace with that inode, or 0 if it is not seen there. */
static __always_inline int32_t id_in_namespace(const struct task_struct *task, uint32_t inode)
{
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned own_level = BPF_CORE_READ(pid, level);
#pragma nounroll
    for (unsigned level = 0; level < MOST_NAMESPACE_LEVELS && level <= own_level; level++) {
        const struct upid *number = number_at(pid, level);
        if (BPF_CORE_READ(number, ns, ns.inum) == inode)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

/* Those that a thread had when it last entered the kernel. The verifier must know `task`'s type. */
static __always_inline const struct pt_regs *user_registers(struct task_struct *task)
{
    return (const void *)bpf_task_pt_regs(task);
}

#ifdef BPF_FOR_aarch64
static __always_inline uint64_t user_pc(const struct pt_regs *user)
{
    return user->pc;
}

/* Negative if it entered for something else. */
static __always_inline int user_syscall(const struct pt_regs *user)
{
    return user->syscallno;
}

static __always_inline bool is_in_32_bit_call(const struct task_struct *task)
{
    enum { TIF_32BIT = 22 };
    return task->thread_info.flags >> TIF_32BIT & 1;
}
#else
static __always_inline uint64_t user_pc(const struct pt_regs *user)
{
    return user->ip;
}

/* Negative if it entered for something else. */
static __always_inline int user_syscall(const struct pt_regs *user)
{
    return (int)user->orig_ax;
}

static __always_inline bool is_in_32_bit_call(const struct task_struct *task)
{
    enum { TS_COMPAT = 2 };
    return task->thread_info.status & TS_COMPAT;
}
#endif
