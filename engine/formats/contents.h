/*
 * The uncompressed bytes of a file that is read twice, a piece at a time, so that a large one costs
 * little memory. A pipe cannot be rewound, so what comes from one is kept, compressed.
 */
#pragma once

#include <zlib.h>

#include "engine/base/error.h"
#include "symbols/cursor.h"

struct contents {
    gzFile file;
    GByteArray *buffer;
    size_t start;    /* of what has not been skipped, in the buffer */
    GPtrArray *kept; /* GBytes, each a compressed piece; NULL for a file that can be rewound */
    size_t replayed; /* how many of those have been read again */
    uint64_t size;   /* of all that the first reading has reached, */
    uint64_t packed; /* and the same compressed, or 0 when that is not known */
    bool is_rewound, ended;
    struct error error; /* why it ended early, if it has a message */
};

/* Takes over `file`, which reads `fd`. `start` is what has been read from it already. */
struct contents *contents_new(gzFile file, int fd, const void *start, size_t start_size);
/* Closes the file too. */
void contents_free(struct contents *contents);
/* The bytes that come next: at least `size`, unless the file ends sooner. Valid until the next
 * peek. */
struct cursor contents_peek(struct contents *contents, size_t size);
/* Steps over bytes that the last peek gave. */
void contents_skip(struct contents *contents, size_t size);
/* Goes back to the start, once, after the end has been reached. */
void contents_rewind(struct contents *contents);
/* False, with the cause, if reading has failed. */
bool contents_check(const struct contents *contents, struct error *error);
