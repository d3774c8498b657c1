/* V8's tables from an offset in code or bytecode to a position in a script. */
#pragma once

#include "engine/runtimes/v8/heap.h"

struct v8_position {
    int32_t in_script; /* -1 when it is not known */
    int32_t inlining;  /* which inlined call it is in, or -1 */
};

/* Takes apart a SourcePosition. */
struct v8_position v8_position_unpack(uint64_t bits);
/* Decodes the table that a ByteArray holds. The result is empty if there is none. */
GArray *v8_positions_read(const struct v8_heap *heap, uint64_t table);
/* Adds an entry, whose offset must not be below the last. */
void v8_positions_add(GArray *positions, uint64_t offset, struct v8_position position);
/* The position of the last entry at or before an offset. */
struct v8_position v8_positions_find(const GArray *positions, uint64_t offset);
