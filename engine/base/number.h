/* Numbers as people type them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Reads a whole decimal number from `least` to `most`, with optional spaces around it. It returns
 * false for any other text.
 */
bool number_parse(const char *text, uint64_t least, uint64_t most, uint64_t *number);
/* Reads any 64-bit number: decimal, or hexadecimal after 0x. It returns false for other text. */
bool number_parse_any(const char *text, uint64_t *number);
/* Splits a list at commas, dropping spaces around the items and empty items. Free with
 * g_strfreev(). */
char **list_split(const char *list);

/* The sum, or UINT64_MAX where that would wrap. */
static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

/* For comparison functions: below, at or above 0. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
