/* How to get from a frame to its caller, in a form that is small to keep and quick to apply. */
#pragma once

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
    RULE_SWITCH, /* the caller may be on another stack, above or below */
    RULE_OUTERMOST,
};

enum rule_flag {
    RULE_HAS_POINTER = 1 << 0,        /* it keeps a frame pointer, whatever the formulas use */
    RULE_CALLER_HAS_POINTER = 1 << 1, /* it does not, but its caller is sure to */
    RULE_INTERRUPTS = 1 << 2,         /* like a signal, it was not called */
    /* The next byte starts a function. A return to there was planted, at the bottom of a fiber. */
    RULE_BEFORE_FUNCTION = 1 << 3,
    /* Below a frame of the first kind, one of the second has no callers any more. */
    RULE_LEAVES_CALLER = 1 << 4,
    RULE_MAY_BE_LEFT = 1 << 5,
    /* Its callers are on another stack. On this one it returns to a frame that stands in for them.
     */
    RULE_CALLED_BACK = 1 << 6,
    RULE_STANDS_IN = 1 << 7,
    /* It may set the frame pointer twice, which puts a link that is no address in the chain. */
    RULE_MAY_LINK_TWICE = 1 << 8,
};

struct rule {
    struct formula cfa; /* also the caller's stack pointer */
    struct formula pc, fp, spare;
    uint32_t kind, flags; /* so wide that there is no padding, and a rule can be a key */
};

/* `base` + `offset`. Here and below, what a formula cannot express gets BASE_UNKNOWN. */
struct formula formula_sum(uint64_t base, uint64_t offset);
/* The same for a number from a file, which must be a register's. */
struct formula formula_of_register(uint64_t number, uint64_t offset);
struct formula formula_add(struct formula formula, uint64_t amount);
/* The word at the address that `formula` gives. */
struct formula formula_load(struct formula formula);

/* For a function that has not touched the stack. */
struct rule rule_at_entry(const struct machine *machine);
struct rule rule_by_frame_pointer(const struct machine *machine);
/* For the code that a signal handler returns to, where it has no rules of its own. */
struct rule rule_for_signal(const struct machine *machine);
/* For a frame whose caller cannot be found. */
struct rule rule_dead_end(void);
/* Whether the frame pointer leads to this frame's caller, so that a chain of them skips nothing. */
bool rule_keeps_frame_pointer(const struct machine *machine, const struct rule *rule);
