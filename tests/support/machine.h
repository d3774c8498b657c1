/* A source that makes up a busy machine as fast as the engine takes it. */
#pragma once

#include "tests/support/replay.h"

struct machine_plan {
    unsigned cpus, threads, functions;
    unsigned mappings; /* each process has this many; 0 means kernel code only */
    uint64_t seconds;
    uint64_t samples_a_second; /* on all CPUs together */
    unsigned births_a_second;  /* processes that are sampled once and exit */
};

/* The engine takes the source over. */
struct replay *machine_new(struct machine_plan wanted);
/* The same, where each sample has a stack of `depth` kernel functions. */
struct replay *machine_with_stacks(struct machine_plan wanted, uint16_t depth);
