/* Has the loader disassemble one function. */
#pragma once

#include "engine/names/jits.h"
#include "engine/names/loader.h"
#include "engine/names/source_text.h"

/* Holds the function that is being looked at. */
struct code_cache {
    struct code *code;
    uint64_t wanted;  /* the function that the loader is working on, or 0 */
    uint64_t renames; /* of the stacks, when `code` was asked for */
};

/*
 * Has the loader put the function in the cache, unless it is there. It comes first without lines,
 * which can take far longer to read, and on the next call with them. `frame` is one of the
 * function's, if any is known. A runtime's function gets its source, by way of `origin`.
 */
void code_cache_request(struct code_cache *cache, struct loader *loader, const struct code_ref *at,
                        const struct frame *frame, const struct sample_origin *origin);
