/* Sends messages to viewer: into the CPU's ring, or from a sweep into what viewer reads. */
#pragma once

#include "engine/capture/timing/threads.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct seq_file {
    unsigned long size, count;
};
#pragma clang attribute pop

/* For each CPU, an event that writes to its ring. One of `stack_outputs` adds the stack. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(uint32_t));
} plain_outputs SEC(".maps"), stack_outputs SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, TIMED_STATES);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(uint64_t));
} unsent SEC(".maps");

/* Where messages go. One that goes to a ring is in the name of the thread that is running. */
struct output {
    void *context; /* the program's */
    uint64_t now;
    /* The rest is for a sweep. */
    bool is_sweep;
    struct seq_file *file;
    const struct thread *thread;
    uint16_t cpu;
};

static __always_inline struct output ring_output(void *context)
{
    return (struct output){.context = context, .now = bpf_ktime_get_ns()};
}

/* What a sweep writes before a message that has no stack. */
static __always_inline struct swept swept_header(const struct output *output, uint64_t message_size)
{
    return (struct swept){.size = (uint32_t)(sizeof(struct swept) + message_size),
                          .pid = output->thread->pid,
                          .tid = output->thread->tid,
                          .cpu = output->cpu,
                          .message_size = (uint16_t)message_size,
                          .time = output->now};
}

/* Sends it without a stack. `size` is a multiple of 8. False if the ring is full. */
static __always_inline bool send_message(const struct output *output, void *message, uint64_t size,
                                         uint64_t since)
{
    if (!output->is_sweep)
        return bpf_perf_event_output(output->context, &plain_outputs, BPF_F_CURRENT_CPU, message,
                                     size) == 0;
    struct swept header = swept_header(output, size);
    header.since = since > output->thread->described_at ? since : output->thread->described_at;
    bpf_seq_write(output->file, &header, sizeof header);
    return bpf_seq_write(output->file, message, (uint32_t)size) == 0;
}

static __always_inline void count_unsent(uint32_t timed, uint64_t occurrences)
{
    uint64_t *count = bpf_map_lookup_elem(&unsent, &timed);
    if (count)
        __sync_fetch_and_add(count, occurrences);
}

/* Nobody waits for a lock, since its holder may be the code that has been interrupted. */
static __always_inline bool try_lock(uint64_t *lock)
{
    return __sync_lock_test_and_set(lock, 1) == 0;
}

static __always_inline void unlock(uint64_t *lock)
{
#ifdef BPF_FOR_aarch64
    __sync_lock_test_and_set(lock, 0);
#else
    /* x86 keeps stores in order. */
    asm volatile("" ::: "memory");
    *(volatile uint64_t *)lock = 0;
#endif
}
