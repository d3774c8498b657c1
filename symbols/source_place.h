/* Where in the source some code comes from. */
#pragma once

enum { MAX_INLINE_DEPTH = 32 };

struct source_place {
    const char *function;  /* NULL for the function that holds the code */
    const char *directory; /* that `file` is relative to; may be NULL */
    const char *file;      /* NULL when unknown */
    int line;
};
