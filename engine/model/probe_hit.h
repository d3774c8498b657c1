/* The raw data of a user probe's sample. probes.c has the kernel write it. */
#pragma once

#include <stdint.h>

/*
 * What a site means for its event. Some sites are not occurrences of the event. They only tell when
 * the function is running, for the sake of sites that count only sometimes.
 */
enum hit_kind {
    HIT_ENTRY,
    HIT_LOOP_ENTRY, /* an entry, unless the call is under way already */
    HIT_EXIT,
    HIT_SHARED_EXIT,  /* an exit, if the function was entered: it is in code that others run too */
    HIT_INSTANT_EXIT, /* the exit is the function's first instruction */
    HIT_SILENT_ENTRY,
    HIT_SILENT_EXIT,
};

#define PROBE_HIT_FIELD "viewer_hit" /* its presence in a tracepoint's format marks the layout */

struct probe_hit {
    uint64_t common_fields, address;
    uint64_t stack_pointer;
    uint64_t goroutine, stack_top; /* both 0 outside Go */
    uint32_t return_address;       /* its low half */
    uint16_t kind;
    uint16_t is_stepped; /* the kernel single-steps the instruction, which takes a second trap */
};
