/* How the whole machine fares, whatever the target is. */
#pragma once

#include <string.h>

#include "engine/model/record.h"

enum machine_figure {
    /* Levels, as they were last read. All are 0 when there was no reading. */
    MACHINE_MEMORY, /* bytes */
    MACHINE_MEMORY_USED,
    MACHINE_SWAP,
    MACHINE_SWAP_USED,
    MACHINE_LOAD_1, /* the load averages, in hundredths */
    MACHINE_LOAD_5,
    MACHINE_LOAD_15,
    MACHINE_LEVELS,

    /* Amounts, which add up. First the clock ticks of all CPUs, */
    MACHINE_USER = MACHINE_LEVELS,
    MACHINE_KERNEL,
    MACHINE_IDLE,
    MACHINE_IO_WAIT,
    MACHINE_STOLEN,
    /* then the microseconds in which some task stalled for want of each resource, */
    MACHINE_CPU_PRESSURE,
    MACHINE_MEMORY_PRESSURE,
    MACHINE_IO_PRESSURE,
    /* and those that they are out of, which are none on a kernel without PSI. */
    MACHINE_PRESSURE_TIME,
    MACHINE_FIGURES
};

struct machine_state {
    uint64_t figures[MACHINE_FIGURES];
};

/* Its amounts are those since the record before. */
struct machine_record {
    struct record head;
    struct machine_state state;
};

/* Extends `state` by the time that comes after it. */
static inline void machine_state_add(struct machine_state *state, const struct machine_state *later)
{
    if (later->figures[MACHINE_MEMORY])
        memcpy(state->figures, later->figures, MACHINE_LEVELS * sizeof *state->figures);
    for (size_t i = MACHINE_LEVELS; i < MACHINE_FIGURES; i++)
        state->figures[i] += later->figures[i];
}
