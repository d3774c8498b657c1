/*
 * Stands in for BPF: a thread that walks the frames of running threads on a timer of its own. The
 * threads are not stopped, so it walks each twice, and only what both walks agree on may be used.
 * A reading belongs to no sample of the kernel's, and must never be joined to one.
 */
#pragma once

#include "engine/model/record.h"
#include "engine/runtimes/runtime.h"

enum { SAMPLER_FREQUENCY = 199 };

/* A thread that has been seen on a CPU. */
struct sampled_thread {
    int32_t pid, tid;
    uint64_t process_serial;
    uint64_t sp; /* anywhere in its stack, or 0 */
    bool wants_callers;
    const struct runtime_type *type;
    struct walk_settings settings;
};

struct reading {
    struct record head; /* its time, thread and CPU */
    uint64_t process_serial;
    uint64_t weight; /* the nanoseconds on a CPU that it stands for */
    bool wants_callers;
    uint32_t counts[2];
    uint64_t words[]; /* of the first walk, then of the second */
};

struct sampler;

/* Starts its thread, which sleeps while there is nothing to watch. */
struct sampler *sampler_new(void);
/* Frees it, unless its thread is stuck in a read. It accepts NULL. */
void sampler_free(struct sampler *sampler);

/* Has a thread read for the next few seconds, whenever it is running. */
void sampler_watch(struct sampler *sampler, const struct sampled_thread *thread);
/* The oldest reading, if that is from before `time`; or NULL. Free it with g_free(). */
struct reading *sampler_take(struct sampler *sampler, uint64_t time);
