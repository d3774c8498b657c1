#include "engine/runtimes/python/sleepers.h"

#include <string.h>

#include "engine/base/clock.h"

#define PAUSE_BETWEEN_SCANS (500 * MILLISECOND)

enum { MOST_STATES = 32 * 1024, LEAST_COMPARED = 256, NEAR_ENTRY = 16 << 10 };

/* In one scan. Each takes about ten reads, while samples pile up; and a loss starts a new scan. */
enum { MOST_WALKS = 1024 };

struct thread_state {
    uint64_t address, pthread;
};

void python_sleepers_destroy(struct python_sleepers *sleepers)
{
    g_clear_pointer(&sleepers->threads, g_array_unref);
}

/* The oldest comes last. */
static GArray *list_threads(struct walk *walk)
{
    const struct python_layout *layout = python_layout_of(walk);
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct thread_state));
    uint64_t interpreter = python_word(walk, layout->interpreters);
    for (size_t seen = 0; interpreter && seen < MOST_STATES; seen++) {
        uint64_t address = python_word(walk, interpreter + layout->interpreter_threads);
        for (; address && seen < MOST_STATES; seen++) {
            struct thread_state thread = {address, python_word(walk, address + layout->thread_id)};
            g_array_append_val(threads, thread);
            address = python_word(walk, address + PYTHON_THREAD_NEXT);
        }
        interpreter = python_word(walk, interpreter + layout->interpreter_next);
    }
    return threads;
}

/*
 * The thread's id may be another in its own namespace, so this goes by its stack. A pthread_t
 * points to the top of its thread's stack, except the first thread's, whose stack is above all.
 */
static const struct thread_state *find_thread(const GArray *threads, uint64_t sp, bool is_first)
{
    const struct thread_state *nearest = NULL;
    for (size_t i = 0; i < threads->len; i++) {
        const struct thread_state *thread = &g_array_index(threads, struct thread_state, i);
        if (thread->pthread > sp && (!nearest || thread->pthread <= nearest->pthread))
            nearest = thread;
    }
    if (!nearest && is_first && threads->len)
        return &g_array_index(threads, struct thread_state, threads->len - 1);
    return nearest;
}

/* A thread without a state finds its neighbour's, whose frames are not on its stack. */
static bool is_on_stack(const struct walk *walk, uint64_t sp, bool is_in_loop)
{
    for (size_t i = 0; i < walk->count; i += 2) {
        uint64_t entry = walk->words[i] & PYTHON_ADDRESS_MASK;
        if (walk->words[i] >> PYTHON_KIND_SHIFT == PYTHON_ENTRY && entry)
            return entry > sp && (is_in_loop || entry - sp < NEAR_ENTRY);
    }
    return is_in_loop;
}

/* It compares the frames only, since other threads write to what lies above those. */
static bool has_same_stack(const struct runtime_sample *sample, uint64_t sp)
{
    const struct trace *native = sample->native;
    uint64_t top = sp + LEAST_COMPARED;
    for (size_t i = 0; i < native->count; i++)
        top = MAX(top, native->stack_pointers[i]);
    size_t size = MIN(top - sp, sample->stack->stack_size);
    g_autofree void *now = size ? memory_copy(sample->memory, sp, size) : NULL;
    return now && memcmp(now, sample->stack->stack, size) == 0;
}

bool python_walk_sleeper(struct python_sleepers *sleepers, const struct runtime_sample *sample,
                         bool is_in_loop, struct walk *walk)
{
    if (!sample->stack)
        return false;
    if (!sleepers->threads || sample->time - sleepers->used_at > PAUSE_BETWEEN_SCANS) {
        python_sleepers_destroy(sleepers);
        sleepers->threads = list_threads(walk);
        sleepers->walked = 0;
    }
    sleepers->used_at = sample->time;
    if (sleepers->walked == MOST_WALKS)
        return false;
    sleepers->walked++;
    uint64_t sp = sample->stack->registers[sample->stack->machine->sp];
    const struct thread_state *thread =
        find_thread(sleepers->threads, sp, sample->tid == sample->pid);
    if (!thread)
        return false;
    walk->thread_pointer = thread->pthread;
    walk->memo = thread->address;
    walk->wants_callers = true;
    walk->count = 0;
    memset(walk->state, 0, sizeof walk->state);
    python_run_walker(walk);
    return is_on_stack(walk, sp, is_in_loop) && has_same_stack(sample, sp);
}
