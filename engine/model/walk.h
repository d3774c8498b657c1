/*
 * A walk reads a runtime's chain of frames at the instant of a sample, since the chain is on the
 * heap and a later read would find another. Each runtime's walker is written once, as two inline
 * functions, and is compiled both for BPF and for viewer itself. So this file uses nothing of libc.
 *
 *     static inline bool start(struct walk *walk);   finds the innermost frame
 *     static inline bool step(struct walk *walk);    does a little work, usually one frame's
 *
 * Each returns whether a step is to follow. They read with walk_read() and write with walk_add().
 * They only collect words: the runtime's own code says what those mean.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    WALK_SETTINGS_WORDS = 32,
    WALK_STATE_WORDS = 8,
    WALK_MOST_WORDS = 3072,
    WALK_MOST_STEPS = 1024,
};

/* What a walker must know of one process, such as addresses and the offsets of members. */
struct walk_settings {
    uint32_t tag; /* comes back with each walk, to show which settings it was made with */
    uint32_t zero;
    uint64_t words[WALK_SETTINGS_WORDS];
};

struct walk {
    /* Given. What is not known is 0. */
    struct walk_settings settings;
    uint64_t thread_pointer; /* of thread-local storage: the FS base, or TPIDR_EL0 */
    uint64_t pc, sp, fp;     /* in user code, also when the sample is in the kernel */
    uint64_t registers[32];  /* likewise, by their DWARF numbers */
    uint32_t tid;            /* in the thread's own PID namespace */
    uint32_t wants_callers;  /* else the innermost frame is enough */
#ifndef __bpf__
    struct memory *memory;
#endif

    /* The walker's. */
    uint64_t memo;                    /* as the thread's last walk left it, or 0; only a hint */
    uint64_t state[WALK_STATE_WORDS]; /* from one step to the next; zeroes at the start */

    uint32_t count;
    uint64_t words[WALK_MOST_WORDS];
};

#ifndef __bpf__
/* A walker that has been compiled for BPF. */
struct walker {
    const char *name;
    const void *object; /* an ELF file */
    uint64_t size;
};

/* Reads the thread's memory. BPF has its own, which also fails where a page is not resident. */
bool walk_read(struct walk *walk, uint64_t address, void *to, uint32_t size);

/* Runs a walker in viewer itself. */
static inline void walk_run(struct walk *walk, bool (*begin)(struct walk *),
                            bool (*step)(struct walk *))
{
    bool goes_on = begin(walk);
    for (int i = 0; goes_on && i < WALK_MOST_STEPS; i++)
        goes_on = step(walk);
}
#endif

/* Adds a word to the result. False when there is no room. */
static inline bool walk_add(struct walk *walk, uint64_t word)
{
    uint64_t count = walk->count;
#ifdef __bpf__
    /* Or clang may check one copy and index with another, which older verifiers cannot follow. */
    __asm__ volatile("" : "+r"(count));
#endif
    if (count >= WALK_MOST_WORDS)
        return false;
    walk->words[count] = word;
    walk->count = (uint32_t)count + 1;
    return true;
}
