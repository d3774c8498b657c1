/*
 * Adds up a thread's occurrences. A quiet thread sends each by itself. A busy one gets a buffer of
 * sums, which is sent when it is full or old, or by the next sweep.
 */
#pragma once

#include "engine/capture/timing/output.bpf.h"

#define PERIOD (50 * MILLISECOND)

enum { MOST_SENT_SINGLY = 8 /* in a period */, PLACES = 256, PROBES = 4 };

struct buffer {
    uint64_t lock;  /* against the sweep, and the thread's other hooks */
    uint64_t since; /* when the oldest occurrence ended */
    uint64_t failed_at;
    _Alignas(8) uint8_t places[PLACES]; /* a hash table of 1 + the place in `sums` */
    struct timing_header header;
    struct timing_sum sums[MOST_TIMING_SUMS];
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct buffer);
} buffers SEC(".maps");

static __always_inline int bucket_of(uint64_t time)
{
    enum { LAST_BUCKET = 255 };
    if (time < 4)
        return time < 2 ? 0 : 2 * (int)time;
    uint64_t doublings = 0;
#pragma unroll
    for (uint64_t step = 32; step > 0; step /= 2) {
        /* All ones if there are that many more. A branch here would be mispredicted. */
        uint64_t mask = (uint64_t)((int64_t)(0 - (time >> doublings >> step)) >> 63);
        asm volatile("" : "+r"(mask));
        doublings += step & mask;
    }
    return (int)((doublings * 4 + (time >> (doublings - 2) & 3)) & LAST_BUCKET);
}

/* Makes a sum of one occurrence, whose key lacks only the bucket. */
static __always_inline void set_time(struct timing_sum *sum, uint64_t time)
{
    sum->count = 1;
    sum->time = sum->longest = time;
    sum->key.bucket = (uint8_t)bucket_of(time);
}

/* Call it with the lock held. False if the buffer is full. */
int add_to_buffer(struct buffer *buffer, const struct timing_sum *one);
__attribute__((noinline)) int add_to_buffer(struct buffer *buffer, const struct timing_sum *one)
{
    if (!buffer || !one)
        return false;
    const uint64_t *key = (const void *)&one->key;
    _Static_assert(sizeof one->key == 4 * sizeof *key, "the whole key is compared");
    uint64_t hash = hash_in(hash_in(key[0] + 3 * key[1], key[2]), key[3]);
    uint8_t *place = NULL;
#pragma unroll
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        place = &buffer->places[(hash + probe) % PLACES];
        if (!*place)
            break;
        struct timing_sum *sum = &buffer->sums[(*place - 1U) % MOST_TIMING_SUMS];
        const uint64_t *other = (const void *)&sum->key;
        if ((key[0] ^ other[0]) | (key[1] ^ other[1]) | (key[2] ^ other[2]) | (key[3] ^ other[3]))
            continue;
        sum->count++;
        sum->time += one->time;
        sum->bytes += one->bytes;
        if (one->time > sum->longest)
            sum->longest = one->time;
        return true;
    }
    uint64_t count = buffer->header.count;
    if (count >= MOST_TIMING_SUMS)
        return false;
    buffer->sums[count] = *one;
    buffer->header.count = *place = (uint8_t)(count + 1);
    return true;
}

int empty_buffer(struct buffer *buffer);
__attribute__((noinline)) int empty_buffer(struct buffer *buffer)
{
    if (buffer) {
        buffer->header.count = 0;
        __builtin_memset(buffer->places, 0, sizeof buffer->places);
    }
    return 0;
}

/* Call it with the lock held. While the ring is full the sums stay, and go on growing. */
static __always_inline void send_buffer(const struct output *output, struct buffer *buffer)
{
    uint64_t count = buffer->header.count;
    if (count == 0 || count > MOST_TIMING_SUMS)
        return;
    if (!output->is_sweep && output->now - buffer->failed_at < MILLISECOND)
        return;
    uint64_t size = count * sizeof *buffer->sums;
    barrier_var(size); /* the verifier cannot follow the OR that clang would make of the sum */
    if (send_message(output, &buffer->header, sizeof buffer->header + size, buffer->since))
        empty_buffer(buffer);
    else
        buffer->failed_at = output->now;
}

/* The buffer of a thread that has one, locked; or NULL. */
static __always_inline struct buffer *lock_buffer(struct task_struct *task,
                                                  const struct thread *thread)
{
    struct buffer *buffer =
        thread->has_buffer ? bpf_task_storage_get(&buffers, task, NULL, 0) : NULL;
    return buffer && try_lock(&buffer->lock) ? buffer : NULL;
}

static __always_inline void flush_sums(const struct output *output, struct task_struct *task,
                                       const struct thread *thread)
{
    struct buffer *buffer = lock_buffer(task, thread);
    if (buffer) {
        send_buffer(output, buffer);
        unlock(&buffer->lock);
    }
}

static __always_inline bool send_alone(const struct output *output, const struct timing_sum *one)
{
    struct single_message message = {{.message = MESSAGE_SUMS, .count = 1, .is_alone = true}, *one};
    return send_message(output, &message, sizeof message, output->now);
}

static __always_inline void give_buffer(struct task_struct *task, struct thread *thread)
{
    thread->has_buffer = !thread->is_exiting &&
                         bpf_task_storage_get(&buffers, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline bool keep_in_locked_buffer(const struct output *output,
                                                  struct buffer *buffer,
                                                  const struct timing_sum *one)
{
    if (buffer->header.count == MOST_TIMING_SUMS || output->now - buffer->since > PERIOD)
        send_buffer(output, buffer);
    if (buffer->header.count == 0)
        buffer->since = output->now;
    return add_to_buffer(buffer, one);
}

static __always_inline bool keep_in_buffer(const struct output *output, struct task_struct *task,
                                           const struct thread *thread,
                                           const struct timing_sum *one)
{
    struct buffer *buffer = lock_buffer(task, thread);
    if (!buffer)
        return false;
    bool is_kept = keep_in_locked_buffer(output, buffer, one);
    unlock(&buffer->lock);
    return is_kept;
}

/* viewer may have asked for objects to be described again, so a thread forgets them in time. */
static __always_inline void begin_period(struct thread *thread, uint64_t now)
{
    thread->period_start = now;
    thread->sent_singly = 0;
    __builtin_memset(thread->known_objects, 0, sizeof thread->known_objects);
}

/*
 * Counts an occurrence of the running thread without taking a stack. With `is_alone` it is a
 * message by itself. It may allocate, so the scheduler's locks must not be held.
 */
static __always_inline void add_occurrence(const struct output *output, struct task_struct *task,
                                           struct thread *thread, const struct timing_sum *one,
                                           bool is_alone)
{
    if (output->now - thread->period_start > PERIOD)
        begin_period(thread, output->now);
    if (!thread->has_buffer && ++thread->sent_singly > MOST_SENT_SINGLY)
        give_buffer(task, thread);
    bool is_kept = !is_alone && keep_in_buffer(output, task, thread, one);
    if (!is_kept && !send_alone(output, one))
        count_unsent(one->key.timed, 1);
}

/* The thread's last sums. Whatever it does after this is sent at once. */
static __always_inline void close_buffer(const struct output *output, struct task_struct *task,
                                         struct thread *thread)
{
    struct buffer *buffer = lock_buffer(task, thread);
    thread->is_exiting = true;
    if (!buffer)
        return;
    thread->has_buffer = false;
    buffer->failed_at = 0;
    send_buffer(output, buffer);
    for (uint64_t i = 0; i < MOST_TIMING_SUMS && i < buffer->header.count; i++)
        count_unsent(buffer->sums[i].key.timed, buffer->sums[i].count);
}
