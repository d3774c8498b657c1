/* Code as it is shown: its kind, its source lines, and one function's instructions. */
#pragma once

#include <stdbool.h>

#include "engine/base/text.h"

/* CODE_RUNTIME is a function of a language such as Python, and has no address. */
enum code_kind { CODE_USER, CODE_KERNEL, CODE_JIT, CODE_UNKNOWN, CODE_RUNTIME };

struct frame_line {
    struct text *inlined; /* the function, unless it is the one that holds the code */
    struct text *srcline, *srcfile, *path; /* all may be NULL */
    uint64_t id;
    int number;
};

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

/* One function, disassembled. It never changes, and is shared by reference. */
struct code {
    atomic_uint references;
    struct code_ref at;
    uint64_t start; /* its address; with `source`, its first line or 0 */
    struct text *dso, *symbol;
    struct text *caveat; /* why there are no instructions, or what is amiss with the source */
    bool has_lines;      /* they were looked for */
    /* For a runtime's function, which has no instructions: the text of each line of its file. */
    GPtrArray *source;
    size_t count;
    struct instruction instructions[];
};

/* Takes a reference and returns the code. It accepts NULL, and any thread may call it. */
struct code *code_ref(struct code *code);
/* Drops a reference, and frees the code with the last. It accepts NULL, from any thread. */
void code_unref(struct code *code);
/* Lines are shown by the file's last name, and told apart by its whole path. */
struct frame_line frame_line_at(const char *path, int number);
/* Drops its references to its texts. */
void frame_line_release(struct frame_line *line);
