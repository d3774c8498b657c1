/* What a thread's system call works on. viewer is sent a description of each object once. */
#pragma once

#include "engine/capture/timing/objects.bpf.h"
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

/* A hook can interrupt another, which may have preempted a third. */
enum { DESCRIPTION_SLOTS = 3 };

struct description_slot {
    uint64_t lock;
    struct object_message {
        struct timing_header header;
        struct described_object object;
    } message;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, DESCRIPTION_SLOTS);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct description_slot));
} descriptions SEC(".maps");

static __always_inline struct description_slot *lock_description_slot(void)
{
#pragma unroll
    for (uint32_t i = 0; i < DESCRIPTION_SLOTS; i++) {
        struct description_slot *slot = bpf_map_lookup_elem(&descriptions, &(uint32_t){i});
        if (slot && try_lock(&slot->lock))
            return slot;
    }
    return NULL;
}

/* Sends the description that has been put in the slot, and unlocks it. */
static __always_inline void send_slot(const struct output *output, struct thread *thread,
                                      struct description_slot *slot)
{
    struct object_message *message = &slot->message;
    const struct object_description *head = &message->object.head;
    message->header = (struct timing_header){.message = MESSAGE_OBJECT};
    uint64_t size = (sizeof message->header + sizeof *head + head->size + 7) & ~7UL;
    barrier_var(size);
    if (size <= sizeof *message)
        send_description(output, thread, head->id, message, size);
    unlock(&slot->lock);
}

static __always_inline void describe_object(const struct output *output, struct thread *thread,
                                            struct object_ref *ref)
{
    struct description_slot *slot = lock_description_slot();
    if (!slot)
        return;
    object_describe(ref, &slot->message.object);
    send_slot(output, thread, slot);
}

/* The id of the object of the system call that a thread is in, described; or OBJECT_NONE. */
static __always_inline uint64_t object_of_call(const struct output *output,
                                               struct task_struct *task, struct thread *thread,
                                               int number, bool is_32_bit)
{
    struct object_ref ref;
    uint64_t id = object_of_syscall(&ref, task, number, is_32_bit, !output->is_sweep);
    if (!is_described(thread, id))
        describe_object(output, thread, &ref);
    return id;
}
