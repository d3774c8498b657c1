/* From the address of a Method to its name and lines. */
#pragma once

#include "engine/runtimes/hotspot/jvm.h"

struct line_start {
    uint16_t bytecode, line;
};

struct method {
    struct runtime_function *function;
    uint64_t code, code_size; /* its bytecode */
    uint64_t fingerprint;     /* of all that was read */
    uint64_t seen_at;         /* it is known to have been there for samples up to this time */
    uint64_t doubtful_before; /* earlier samples may be of the method that was there before */
    uint32_t seen_after;      /* it was there after the compilation with this id began */
    size_t line_count;
    struct line_start lines[];
};

struct methods {
    GHashTable *by_address;
    GPtrArray *functions;
};

void methods_init(struct methods *methods);
void methods_destroy(struct methods *methods);

/* What is at the address now, or NULL if that is no method. It lasts as jvm_allocate() says. */
const struct method *methods_find(struct methods *methods, struct jvm *jvm, uint64_t address);
/* The same for a method that compiled code refers to, which keeps it from being unloaded. */
const struct method *methods_find_compiled(struct methods *methods, struct jvm *jvm,
                                           uint64_t address, uint32_t compile_id);
/* The line of the bytecode with that index, or 0. An index below 0 is the method's entry. */
int method_line(const struct method *method, int64_t bytecode);
