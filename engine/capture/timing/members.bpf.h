/*
 * Tells in the kernel, and so for the very moment, whether a thread is in the run's target. Include
 * it after the definitions of struct task_struct and pid_for_viewer().
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include <stdbool.h>

#include "engine/capture/timing/members_protocol.h"

/* Ancestors are asked only for a process that was born while viewer attached. */
enum { MOST_ANCESTORS = 4, MOST_HIERARCHIES = 16 };

/* libbpf ignores the end of a name from the three underscores on. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct list_head___members {
    struct list_head___members *next;
};

struct kernfs_node___members {
    const char *name;
};

struct cgroup_subsys_state___members {
    struct cgroup___members *cgroup;
    struct cgroup_subsys_state___members *parent;
};

struct cgroup___members {
    struct cgroup_subsys_state___members self;
    int level;
    struct kernfs_node___members *kn;
};

struct cgrp_cset_link___members {
    struct cgroup___members *cgrp;
    struct list_head___members cgrp_link;
};

struct css_set___members {
    struct list_head___members cgrp_links;
};

struct cred___members {
    struct {
        unsigned val;
    } euid;
};

struct task_struct___members {
    int pid, tgid;
    uint64_t start_time;
    struct task_struct___members *real_parent, *group_leader;
    const struct cred___members *real_cred;
    struct css_set___members *cgroups;
};
#pragma clang attribute pop

/* What each thread keeps, so that the question is cheap. All zeroes at first. */
struct membership {
    uint64_t cgroups; /* the address of the set of cgroups that `is_in_cgroup` is about */
    uint8_t standing; /* enum standing, but for the user and the cgroup */
    bool is_in_cgroup;
};

/* viewer sets the size. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(int32_t));
    __uint(value_size, sizeof(uint32_t));
} members SEC(".maps");

/* The verifier checks a global function once, however often it is called. */
uint64_t hash_cgroup_name(uint64_t name, uint32_t level);
__attribute__((noinline)) uint64_t hash_cgroup_name(uint64_t name, uint32_t level)
{
    uint64_t hash = level;
#pragma nounroll
    for (int i = 0; i < LONGEST_CGROUP_NAME; i++) {
        uint8_t byte;
        bpf_probe_read_kernel(&byte, sizeof byte, (const char *)name + i);
        if (!byte)
            break;
        hash = cgroup_hash_byte(hash, byte);
    }
    return hash;
}

/* Of the path of the cgroup, or of its ancestor at `top_level` if it lies deeper. */
uint64_t hash_cgroup_path(uint64_t address, uint32_t top_level);
__attribute__((noinline)) uint64_t hash_cgroup_path(uint64_t address, uint32_t top_level)
{
    const struct cgroup___members *cgroup = (const void *)address;
    uint64_t hash = 0;
#pragma nounroll
    for (int i = 0; i < DEEPEST_CGROUP; i++) {
        uint32_t level = (uint32_t)BPF_CORE_READ(cgroup, level);
        if (!level)
            break;
        if (level <= top_level)
            hash += hash_cgroup_name((uint64_t)BPF_CORE_READ(cgroup, kn, name), level);
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return hash;
}

/* A set has one cgroup in each hierarchy, and any of them will do. */
int is_set_within(uint64_t address, uint32_t level, uint64_t hash);
__attribute__((noinline)) int is_set_within(uint64_t address, uint32_t level, uint64_t hash)
{
    const struct list_head___members *head = &((struct css_set___members *)address)->cgrp_links;
    const struct list_head___members *entry = BPF_CORE_READ(head, next);
    uint64_t offset =
        (uint64_t) & ((struct cgrp_cset_link___members *)address)->cgrp_link - address;
#pragma nounroll
    for (int i = 0; i < MOST_HIERARCHIES && entry != head; i++) {
        const struct cgrp_cset_link___members *link = (const void *)((uint64_t)entry - offset);
        if (hash_cgroup_path((uint64_t)BPF_CORE_READ(link, cgrp), level) == hash)
            return true;
        entry = BPF_CORE_READ(entry, next);
    }
    return false;
}

static __always_inline enum standing listed_standing(const struct task_struct___members *task,
                                                     int32_t id, uint64_t listed_at)
{
    const uint32_t *listed = bpf_map_lookup_elem(&members, &id);
    return listed && BPF_CORE_READ(task, start_time) <= listed_at ? *listed : STANDING_UNKNOWN;
}

/* For a thread that has inherited no standing. */
int find_standing(uint64_t address, uint64_t listed_at, int generations, int32_t own_pid);
__attribute__((noinline)) int find_standing(uint64_t address, uint64_t listed_at, int generations,
                                            int32_t own_pid)
{
    const struct task_struct___members *task = (const void *)address;
#pragma nounroll
    for (int i = 0; i <= MOST_ANCESTORS && i < generations; i++) {
        const struct task_struct___members *leader = BPF_CORE_READ(task, group_leader);
        int32_t pid = pid_for_viewer((const void *)leader);
        if (pid == own_pid)
            break;
        enum standing standing = listed_standing(leader, pid, listed_at);
        if (standing != STANDING_UNKNOWN)
            return i == 0 ? (int)standing : STANDING_MEMBER;
        task = BPF_CORE_READ(leader, real_parent);
    }
    return STANDING_OUTSIDER;
}

static __always_inline enum standing first_standing(const volatile struct timed_target *target,
                                                    int32_t own_pid,
                                                    const struct task_struct___members *task)
{
    int32_t pid = pid_for_viewer((const void *)BPF_CORE_READ(task, group_leader));
    if (pid == 0 || pid == own_pid)
        return STANDING_OUTSIDER;
    if (target->lists_threads)
        return listed_standing(task, pid_for_viewer((const void *)task), target->listed_at)
                   ?: STANDING_OUTSIDER;
    if (!target->lists_processes)
        return STANDING_MEMBER;
    /* Reading the pointer from the stack makes a plain number of it for the verifier. */
    uint64_t address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &task);
    return (enum standing)find_standing(address, target->listed_at,
                                        target->with_children ? 1 + MOST_ANCESTORS : 1, own_pid);
}

/* `task` must be a pointer whose type the verifier knows. viewer itself is never a member. */
static __always_inline bool is_member(const volatile struct timed_target *target, int32_t own_pid,
                                      const struct task_struct *task, struct membership *known)
{
    const struct task_struct___members *thread = (const void *)task;
    if (known->standing == STANDING_UNKNOWN)
        known->standing = (uint8_t)first_standing(target, own_pid, thread);
    if (known->standing != STANDING_MEMBER)
        return false;
    if (target->has_user && thread->real_cred->euid.val != target->user)
        return false;
    if (!target->cgroup_level)
        return true;
    if (known->cgroups != (uint64_t)thread->cgroups) {
        known->cgroups = (uint64_t)BPF_CORE_READ(thread, cgroups);
        known->is_in_cgroup =
            is_set_within(known->cgroups, target->cgroup_level, target->cgroup_hash);
    }
    return known->is_in_cgroup;
}

/*
 * Whether a new task is a member by birth. Call it at a fork, after is_member() for the parent, and
 * if so give the child STANDING_MEMBER. Any other child needs nothing kept for it.
 */
static __always_inline bool is_born_member(const volatile struct timed_target *target,
                                           const struct membership *of_parent,
                                           const struct task_struct *child)
{
    const struct task_struct___members *thread = (const void *)child;
    bool is_thread = thread->pid != thread->tgid;
    return target->lists_processes && of_parent->standing == STANDING_MEMBER &&
           (is_thread || target->with_children);
}

/* Call it when a thread has called exec, after is_member(). */
static __always_inline void membership_follow_exec(struct membership *known)
{
    if (known->standing == STANDING_AWAITS_EXEC)
        known->standing = STANDING_MEMBER;
}
