/*
 * Bounds-checked reading of binary data in this machine's byte order. A read past the end gives
 * zeroes and sets `failed` for good, so a parser checks once, before it uses what it read.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.at = data, .left = size};
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor->left = 0;
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return bytes;
}

static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
    return cursor_take(cursor, count > cursor->left ? UINT64_MAX : count * size);
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
    const void *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(to, bytes, size);
    else
        memset(to, 0, size);
}

#define CURSOR_READER(name, type)                                                                  \
    static inline type name(struct cursor *cursor)                                                 \
    {                                                                                              \
        type value;                                                                                \
        cursor_copy(cursor, &value, sizeof value);                                                 \
        return value;                                                                              \
    }

CURSOR_READER(cursor_u8, uint8_t)
CURSOR_READER(cursor_u16, uint16_t)
CURSOR_READER(cursor_u32, uint32_t)
CURSOR_READER(cursor_i32, int32_t)
CURSOR_READER(cursor_u64, uint64_t)

/* Seven bits a byte, the lowest first. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7)
        value |= (uint64_t)((byte = cursor_u8(cursor)) & 0x7f) << shift;
    return value;
}

/* The same for a signed number, whose top bit is its sign. It is given in two's complement. */
static inline uint64_t cursor_signed_varint(struct cursor *cursor)
{
    size_t before = cursor->left;
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (before - cursor->left);
    bool is_negative = bits && bits < 64 && value >> (bits - 1);
    return is_negative ? value | UINT64_MAX << bits : value;
}

/* Steps over a varint and as many bytes as it says, and gives a cursor over those. */
static inline struct cursor cursor_block(struct cursor *cursor)
{
    uint64_t size = cursor_varint(cursor);
    const void *bytes = cursor_take(cursor, size);
    return bytes ? cursor_over(bytes, size) : cursor_over("", 0);
}

/* A NUL-terminated string; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const char *string = cursor_take(cursor, length + 1);
    return string ? string : "";
}
