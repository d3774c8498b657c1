/*
 * Reads V8's objects. An object is given as V8 points to it, with its tag. It may have been moved
 * or freed, so whatever is read may be something else.
 */
#pragma once

#include <glib.h>

#include "engine/runtimes/memory.h"
#include "engine/runtimes/v8/build.h"
#include "engine/runtimes/v8/walk.h"

struct v8_heap {
    const struct v8_build *build;
    struct memory *memory; /* the present sample's */
};

enum { V8_NO_TYPE = 1 << 16, V8_WORD = 8 };

/* The number in a small integer. */
static inline int32_t v8_integer(uint64_t word)
{
    return (int32_t)(word >> 32);
}

/* 0 where it cannot be read. */
uint64_t v8_field(const struct v8_heap *heap, uint64_t object, uint64_t offset);
/* An element of a FixedArray or its like; 0 beyond its end. A weak pointer is given as a plain. */
uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint32_t index);
/* The instance type that a map describes, or V8_NO_TYPE if it is no map. */
uint32_t v8_type_in_map(const struct v8_heap *heap, uint64_t map);
/* The instance type, or V8_NO_TYPE. */
uint32_t v8_type(const struct v8_heap *heap, uint64_t object);
/* A copy of a ByteArray's contents. NULL if it is empty or too large. Free with g_free(). */
uint8_t *v8_bytes(const struct v8_heap *heap, uint64_t array, size_t *size);

/* The number of UTF-16 units, or -1 if it is no string. */
int32_t v8_string_length(const struct v8_heap *heap, uint64_t string);
/* Reads `count` units from `start` on, which must lie within the string. */
bool v8_string_read(const struct v8_heap *heap, uint64_t string, uint32_t start, uint32_t count,
                    uint16_t *to);
/* The start of a string, in UTF-8. NULL if it is none, or cannot be read. Free with g_free(). */
char *v8_string(const struct v8_heap *heap, uint64_t string);
