/* How to get from a frame to its caller, in a form that is small to keep and quick to apply. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "symbols/machine.h"

enum { BASE_CFA = 61, BASE_ZERO, BASE_UNKNOWN };

/* base + offset, or with `loads` the word at that address, plus `addend`. */
struct formula {
    int32_t offset;
    int16_t addend;
    uint8_t base; /* a register, or one of the above */
    bool loads;
};

enum rule_kind {
    RULE_NONE, /* nothing describes the address; it may still keep a frame pointer */
    RULE_CALL,
    RULE_SIGNAL, /* the caller was interrupted, so its address is no return address */
    RULE_OUTERMOST,
};

struct rule {
    struct formula cfa; /* also the caller's stack pointer */
    struct formula pc, fp, spare;
    uint64_t kind; /* so wide that there is no padding, and a rule can be a key */
};

/* Reduces libdw's answer for `address`. What is too intricate gets BASE_UNKNOWN. */
struct rule rule_from_frame(const struct machine *machine, Dwarf_Frame *frame, uint64_t address);
/* For a function that has not touched the stack. */
struct rule rule_at_entry(const struct machine *machine);
struct rule rule_by_frame_pointer(const struct machine *machine);
/* Whether the frame pointer leads to this frame's caller, so that a chain of them skips nothing. */
bool rule_keeps_frame_pointer(const struct machine *machine, const struct rule *rule);
