/*
 * Tells when a cgroup's quota keeps a thread from running. Up to Linux 6.17 a group's whole queue
 * on a CPU is throttled. Since then each thread throttles itself on its way back to user code.
 */
#pragma once

#include "engine/capture/timing/holders.bpf.h"

enum { MOST_GROUP_LEVELS = 12 };

#define NO_QUOTA UINT64_MAX

static __always_inline bool throttles_threads(void)
{
    return bpf_core_field_exists(((struct task_struct___waits *)0)->throttled);
}

static __always_inline bool has_quotas(void)
{
    return bpf_core_field_exists(((struct cfs_rq___waits *)0)->throttle_count);
}

static __always_inline bool is_throttled(const struct task_struct *task)
{
    if (throttles_threads())
        return scheduled(task)->throttled;
    return has_quotas() && scheduled(task)->se.cfs_rq->throttle_count > 0;
}

static __always_inline uint64_t group_of(const struct task_struct *task)
{
    return has_quotas() ? (uint64_t)BPF_CORE_READ(scheduled(task), sched_task_group) : 0;
}

/* The address of the group, or of its nearest ancestor, that has used up its quota; or 0. */
uint64_t find_throttler(uint64_t address);
__attribute__((noinline)) uint64_t find_throttler(uint64_t address)
{
#pragma nounroll
    for (int i = 0; has_quotas() && i < MOST_GROUP_LEVELS && address; i++) {
        const struct task_group___waits *group = (const void *)address;
        const struct cfs_bandwidth___waits *bandwidth = &group->cfs_bandwidth;
        if (BPF_CORE_READ(bandwidth, quota) != NO_QUOTA &&
            (BPF_CORE_READ(bandwidth, runtime) == 0 ||
             BPF_CORE_READ(bandwidth, throttled_cfs_rq.next) != &bandwidth->throttled_cfs_rq))
            return address;
        address = (uint64_t)BPF_CORE_READ(group, parent);
    }
    return 0;
}

/* When the group last got a new period's quota. Its timer runs on the clock of bpf_ktime_get_ns. */
static __always_inline uint64_t last_refill(uint64_t address)
{
    const struct task_group___waits *group = (const void *)address;
    if (!has_quotas())
        return 0;
    return (uint64_t)(BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) -
                      BPF_CORE_READ(group, cfs_bandwidth.period));
}

struct throttling {
    uint64_t throttler; /* or 0 */
    uint64_t start, end;
};

/* The part of the time since `queued_at` in which the thread was throttled. */
static __always_inline struct throttling find_throttling(const struct wait_state *wait,
                                                         bool is_still_throttled,
                                                         const struct cpu_state *cpu,
                                                         uint64_t queued_at, uint64_t now)
{
    struct throttling found = {wait->throttler, queued_at, now};
    if (!wait->left_throttled && !throttles_threads()) {
        found.throttler = found.throttler ?: wait->waker_throttler;
        if (cpu->throttled_at > queued_at && cpu->throttled_group == wait->group)
            found = (struct throttling){cpu->throttler, cpu->throttled_at, now};
    }
    if (!found.throttler || is_still_throttled)
        return found;
    uint64_t refill = last_refill(found.throttler);
    /* Without a refill, it was either let go with quota that another CPU had left, or never held.
     */
    if (refill > found.start && refill < now)
        found.end = refill;
    else if (!wait->left_throttled)
        found.throttler = 0;
    return found;
}

/* The names of its path are as those of a file's. */
uint32_t describe_cgroup(struct described_object *out, uint64_t address);
__attribute__((noinline)) uint32_t describe_cgroup(struct described_object *out, uint64_t address)
{
    const struct cgroup___members *cgroup = (const void *)address;
#pragma nounroll
    for (int i = 0; out && i < MOST_GROUP_LEVELS && cgroup; i++) {
        uint64_t used = out->head.size;
        if (used > MOST_NAME_BYTES)
            break;
        long size = bpf_probe_read_kernel_str(out->names + used, LONGEST_NAME,
                                              BPF_CORE_READ(cgroup, kn, name));
        if (size <= 0)
            break;
        out->head.size += (uint32_t)size;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return 0;
}

/* The id of a task group's cgroup, described. */
static __always_inline uint64_t object_of_group(const struct output *output, struct thread *user,
                                                uint64_t address)
{
    const struct task_group___waits *group = (const void *)address;
    if (!has_quotas())
        return OBJECT_NONE;
    uint64_t id = hash_in(address, BPF_CORE_READ(group, css.serial_nr)) | FIRST_OBJECT;
    struct description_slot *slot = is_described(user, id) ? NULL : lock_description_slot();
    if (!slot)
        return id;
    slot->message.object.head = (struct object_description){.id = id, .kind = OBJECT_IS_CGROUP};
    describe_cgroup(&slot->message.object, (uint64_t)BPF_CORE_READ(group, css.cgroup));
    send_slot(output, user, slot);
    return id;
}
