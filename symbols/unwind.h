/* Walks a copy of a thread's stack. */
#pragma once

#include <stddef.h>

#include "symbols/rule.h"

/* A frame that the walk has reached. A register that is not known is 0. */
struct frame_state {
    uint64_t pc, sp, fp;
    uint64_t spare;       /* see struct machine */
    bool was_interrupted; /* so the pc is no return address */
};

struct unwind_input {
    const struct machine *machine;
    uint64_t registers[MAX_REGISTERS];
    uint64_t known;       /* a bit for each register that is given */
    const uint8_t *stack; /* from the stack pointer up */
    size_t stack_size;
    const uint64_t
        *chain; /* the kernel's walk of the frame pointers: the pc, then return addresses */
    size_t chain_length;

    /* NULL when no code is mapped at the address. The rule may change with the next call. */
    const struct rule *(*rule_at)(void *context, uint64_t address);
    /*
     * May be NULL. It is asked about every frame, with a copy of the rule that rule_at() gave, and
     * may change that. It is for generated code, whose rules only its runtime knows.
     */
    void (*amend_rule)(void *context, const struct unwind_input *input,
                       const struct frame_state *frame, struct rule *rule);
    void *context;
};

/* Reads a word of a 64-bit stack from its copy. False where the copy does not reach. */
bool unwind_input_read(const struct unwind_input *input, uint64_t address, uint64_t *word);

/* In a trace, a frame that is known to be there, and no more. */
enum { UNKNOWN_CALLER = 0 };

/* A list of frames. The caller provides the arrays, with room for `capacity` frames. */
struct trace {
    uint64_t *addresses; /* innermost first; a return address is given less one, inside its call */
    /* Of each frame at its address; 0 for one that only the chain has. NULL if none are wanted. */
    uint64_t *stack_pointers;
    uint64_t *frame_pointers; /* likewise, but set only for the frames that have a stack pointer */
    size_t count, capacity;
    size_t checked; /* from here on they came from the chain, and await unwind_check() */
    bool whole;
    bool has_left_caller; /* see RULE_LEAVES_CALLER */
};

/* Fills in the trace, as far as the copy, the chain and its capacity reach. It never fails. */
void unwind(const struct unwind_input *input, struct trace *trace);
/*
 * Ends the trace where the chain cannot be trusted. It is separate so that its result can be kept.
 * Returns whether the frames that are left are the same as before, in the same places.
 */
bool unwind_check(const struct unwind_input *input, struct trace *trace);
