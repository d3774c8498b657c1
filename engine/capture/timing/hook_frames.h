/*
 * A timer takes stacks from within its hooks, whose frames say nothing of the thread. Neither do
 * the scheduler's, which the kernel leaves out of a sleeper's stack. Without both, a wait has the
 * same stack whether a hook took it or a sweep.
 */
#pragma once

#include "engine/capture/kernel_symbols.h"
#include "engine/model/record.h"

struct code_range {
    uint64_t start, end; /* equal where the kernel hides its addresses */
};

enum { HOOK_ITERATORS = 2 };

/* Where that code lies in the kernel. */
struct hook_code {
    struct code_range scheduler;
    /* These run a tracepoint's hooks, but only while it has several. */
    struct code_range iterators[HOOK_ITERATORS];
};

/* Asks the kernel where. */
struct hook_code hook_code_ask(struct kernel_symbols *symbols);
/* The same from /proc/kallsyms or a copy of it, which takes some 50 ms. */
struct hook_code hook_code_read(const char *kallsyms);
/*
 * Takes those frames off the stack of a RECORD_TIMING, if it has one. `probes_switches`: waits end
 * in a probe, which has no frames, and not in a tracepoint.
 */
void hook_frames_remove(struct sample_record *record, const struct hook_code *code,
                        bool probes_switches);
