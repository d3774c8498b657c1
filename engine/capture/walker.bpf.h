/*
 * Makes BPF programs of a walker's two functions; see engine/model/walk.h. A NAME.bpf.c includes
 * this first, then its walker, and ends with WALKER(start, step).
 *
 * For the verifier's sake, the functions may have only short loops of a constant length, must bound
 * each variable index and each size that they read, and may use about 300 bytes of stack.
 */
#pragma once

#include <stddef.h>

#include "engine/capture/walk_maps.bpf.h"

/* Fails where a page is not resident, and then fills `to` with zeroes. */
static __always_inline bool walk_read(struct walk *walk, uint64_t address, void *to, uint32_t size)
{
    (void)walk;
    return bpf_probe_read_user(to, size, (const void *)address) == 0;
}

/* The verifier checks a global function once, however often it is called. */
int walker_start(uint32_t hook);
int walker_step(uint32_t hook);

static __always_inline void send_walk(void *context, struct scratch *scratch)
{
    struct walk *walk = &scratch->walk;
    uint64_t count = walk->count;
    if (count > WALK_MOST_WORDS)
        return;
    /* The header takes the place of what lies before the words, which has served its purpose. */
    struct walk_header *header = (struct walk_header *)walk->words - 1;
    *header = (struct walk_header){scratch->dispatch, walk->settings.tag, (uint32_t)count};
    bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, header,
                          sizeof *header + count * sizeof *walk->words);
}

/* The dispatcher has taken the scratch and filled in what is given. */
static __always_inline int run_walker(void *context, enum hook hook)
{
    struct scratch *scratch = scratch_of(hook);
    if (!scratch)
        return KEEP_SAMPLE;
    if (walker_start(hook)) {
#pragma nounroll
        for (int steps = 0; steps < WALK_MOST_STEPS && walker_step(hook); steps++) {
        }
    }
    struct memo *memo = memo_of(scratch);
    if (memo)
        *memo = (struct memo){scratch->walk.memo, scratch->walk.memo ^ scratch->memo_key};
    send_walk(context, scratch);
    uint32_t sequel = scratch->sequel;
    scratch_release(scratch);
    return end_walk(context, hook, sequel);
}

#define WALKER_FUNCTION(name, function)                                                            \
    __attribute__((noinline, flatten)) int name(uint32_t hook)                                     \
    {                                                                                              \
        struct scratch *scratch = scratch_of(hook);                                                \
        return scratch && function(&scratch->walk);                                                \
    }

#define WALKER_PROGRAM(name, section, hook)                                                        \
    int name(void *context);                                                                       \
    SEC(section) int name(void *context)                                                           \
    {                                                                                              \
        return run_walker(context, hook);                                                          \
    }

#define WALKER(start, step)                                                                        \
    WALKER_FUNCTION(walker_start, start)                                                           \
    WALKER_FUNCTION(walker_step, step)                                                             \
    WALKER_PROGRAM(walk_sample, "perf_event", HOOK_SAMPLE)                                         \
    WALKER_PROGRAM(walk_tracepoint, "tracepoint", HOOK_TRACEPOINT)                                 \
    WALKER_PROGRAM(walk_probe, "kprobe", HOOK_PROBE)                                               \
    WALKER_PROGRAM(walk_timing, "raw_tp", HOOK_TIMING)                                             \
    WALKER_PROGRAM(walk_timing_probe, "kprobe", HOOK_TIMING_PROBE)
