/* Leads from machine code and from bytecode, which outlive closures, to their functions. */
#pragma once

#include "engine/runtimes/v8/functions.h"
#include "engine/runtimes/v8/positions.h"

enum v8_code_kind { V8_CODE_OTHER, V8_CODE_REGEXP, V8_CODE_BASELINE, V8_CODE_OPTIMIZED };

/* What a Code object says. It changes when the collector moves any of its parts. */
struct v8_code_facts {
    uint64_t start, size;
    uint64_t data; /* for deoptimization, or the bytecode of baseline code */
    uint64_t position_table;
    uint64_t kind; /* enum v8_code_kind */
};

/* A call that has been inlined. */
struct v8_inlining {
    uint64_t position; /* see v8_position_unpack() */
    int32_t literal;   /* the index of its function, or -1 for the code's own */
    int32_t padding;
};

struct v8_code {
    uint64_t address; /* of the object that holds the instructions */
    struct v8_code_facts facts;
    uint64_t found_at;    /* since when it is known to have been this function's */
    uint64_t replaced_at; /* when it was found where another function's code had been, or 0 */

    /* Only for optimized code. */
    const struct v8_function *function; /* NULL when it does not say */
    GArray *positions;
    struct v8_inlining *inlinings;
    const struct v8_function **inlined; /* for each of those; NULL until it is asked for */
    size_t inlining_count;
};

struct v8_codes {
    struct v8_functions *functions;
    GHashTable *codes;     /* by address */
    GHashTable *places;    /* what has been found out about each pc */
    GHashTable *bytecodes; /* by address */
    size_t size;           /* roughly, in bytes */
};

void v8_codes_init(struct v8_codes *codes, struct v8_functions *functions);
void v8_codes_destroy(struct v8_codes *codes);

/*
 * The code that is at `pc` now, or NULL. `time` is the sample's. It may change with the next call.
 */
struct v8_code *v8_code_at(struct v8_codes *codes, uint64_t pc, uint64_t time);
/* The function of one of the code's inlinings, or NULL. */
const struct v8_function *v8_code_inlined(struct v8_codes *codes, struct v8_code *code,
                                          size_t inlining);
/* Whether `pc` is near the start of baseline code, which calls a builtin to make its frame. */
bool v8_code_is_baseline_prologue(const struct v8_code *code, uint64_t pc);
/* Whether a function's code at `pc` has not yet set the frame pointer, or has restored it. */
bool v8_code_is_frameless(const struct v8_codes *codes, const struct v8_code *code, uint64_t pc);

/* Bytecode does not lead to its function. This remembers the pair if they belong together. */
bool v8_bytecode_confirm(struct v8_codes *codes, uint64_t address,
                         const struct v8_function *function);
/* The function that has been confirmed for the bytecode and still has it, or NULL. */
const struct v8_function *v8_bytecode_function(struct v8_codes *codes, uint64_t address);
/* The position in the script for the offset that a frame has for confirmed bytecode, or -1. */
int32_t v8_bytecode_position(struct v8_codes *codes, uint64_t address, uint32_t offset);
