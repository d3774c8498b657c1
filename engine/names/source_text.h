/* Reads the source file of a runtime's function, on the loader's thread. */
#pragma once

#include "engine/store/modules.h"

/* Where a function's samples came from. */
struct sample_origin {
    struct process_ref process_ref; /* one that ran it and still lives; else its pid is 0 */
    time_t profile_start;           /* or 0 */
};

/* Gives `code` the lines of the module's file, or a caveat that says why not, or both. */
void source_text_read(struct code *code, const struct module *module,
                      const struct sample_origin *origin);
