/* What a thread's system call works on. viewer is sent a description of each object once. */
#pragma once

#include "engine/capture/timing/output.bpf.h"

enum { MOST_DESCRIBED = 16384 };

/* The ids that viewer knows. It empties this when it may have missed a description. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MOST_DESCRIBED);
    __type(key, uint64_t);
    __type(value, uint8_t);
} described SEC(".maps");

/* `thread` is any that uses the object. It keeps the latest few, which is faster than the map. */
static __always_inline bool is_described(struct thread *thread, uint64_t id)
{
    uint64_t *known = &thread->known_objects[id % KNOWN_OBJECTS];
    if (id < FIRST_OBJECT || *known == id)
        return true;
    if (!bpf_map_lookup_elem(&described, &id))
        return false;
    *known = id;
    return true;
}

/* `message` is a whole MESSAGE_OBJECT. If the ring is full, the object's next use tries again. */
static __always_inline void send_description(const struct output *output, struct thread *thread,
                                             uint64_t id, void *message, uint64_t size)
{
    thread->described_at = output->now;
    if (send_message(output, message, size, output->now))
        bpf_map_update_elem(&described, &id, &(uint8_t){0}, BPF_ANY);
}

/* The id of the object of the system call that a thread is in, described; or OBJECT_NONE. */
static __always_inline uint64_t object_of_call(const struct output *output,
                                               struct task_struct *task, struct thread *thread,
                                               int number, bool is_32_bit)
{
    (void)output, (void)task, (void)thread, (void)number, (void)is_32_bit;
    return OBJECT_NONE;
}

static __always_inline bool syscall_moves_bytes(int number, bool is_32_bit)
{
    (void)number, (void)is_32_bit;
    return false;
}
