/* One function, disassembled. It never changes, and is shared by reference. */
#pragma once

#include "engine/names/jits.h"
#include "engine/names/loader.h"

/* Says which function, in a way that stays meaningful when tables are swept. */
struct code_ref {
    uint64_t function; /* as in struct naming; 0 for none */
    uint64_t module[2];
    uint64_t offset; /* of any place in it */
};

struct instruction {
    uint64_t address;
    struct text *text;
    int32_t jumps_to; /* an instruction of the same function, or -1 */
    bool is_target;
    struct text *callee; /* of a direct call or jump to another function */
    struct code_ref callee_at;
    struct frame_line line;
    struct text *source;
};

struct code {
    atomic_uint references;
    struct code_ref at;
    uint64_t start;
    struct text *dso, *symbol;
    struct text *caveat; /* why there are no instructions, or what is amiss with the source */
    bool has_lines;      /* they were looked for */
    size_t count;
    struct instruction instructions[];
};

struct code *code_ref(struct code *code);
void code_unref(struct code *code);

/* Holds the function that is being looked at. */
struct code_cache {
    struct code *code;
    uint64_t wanted;  /* the function that the loader is working on, or 0 */
    uint64_t renames; /* of the stacks, when `code` was asked for */
};

/*
 * NULL until the loader has done. It comes first without lines, which can take far longer to read,
 * and then with them. `frame` is one of the function's, if any is known.
 */
struct code *code_cache_get(struct code_cache *cache, struct loader *loader,
                            const struct code_ref *at, const struct frame *frame);
