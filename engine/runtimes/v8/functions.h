/* The names and lines of a process's functions, read from their SharedFunctionInfos. */
#pragma once

#include "engine/model/runtime_function.h"
#include "engine/runtimes/v8/heap.h"

struct v8_script;

struct v8_function {
    uint64_t key;
    uint64_t shared, cookie;
    struct runtime_function *named; /* NULL for a builtin, which has no script */
    const struct v8_script *script;
    int32_t start, end; /* positions in the script */
};

struct v8_functions {
    const struct v8_heap *heap;
    GHashTable *functions, *scripts; /* by address and cookie */
    size_t size;                     /* roughly, in bytes */
};

void v8_functions_init(struct v8_functions *functions, const struct v8_heap *heap);
void v8_functions_destroy(struct v8_functions *functions);

/*
 * The function that was at `shared` when it had this cookie. NULL if it has not been seen before
 * and is no longer there. Like the next two, the result lasts as long as `functions`.
 */
const struct v8_function *v8_function_with_cookie(struct v8_functions *functions, uint64_t shared,
                                                  uint64_t cookie);
/* The function that is at `shared` now, or NULL. */
const struct v8_function *v8_function_at(struct v8_functions *functions, uint64_t shared);
/* The function of the closure that is at an address now, or NULL. */
const struct v8_function *v8_function_of_closure(struct v8_functions *functions, uint64_t closure);

/* Whether `bytecode` is the function's now. */
bool v8_function_has_bytecode(const struct v8_functions *functions,
                              const struct v8_function *function, uint64_t bytecode);
/*
 * The line of a position in the function's script. For one outside the function, such as -1, it is
 * 0 unless the function has only one line.
 */
int v8_function_line(const struct v8_function *function, int32_t position);

/* Whether both are the same function, which may have been moved. Either may be NULL. */
static inline bool v8_function_is(const struct v8_function *a, const struct v8_function *b)
{
    return a && b && a->named && b->named && a->named->id == b->named->id;
}
