/* Address ranges, sorted once and then searched. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define RANGE_MAX_SIZE ((UINT32_C(1) << 30) - 1)

struct range {
    uint64_t start;
    uint32_t size : 30;
    uint32_t rank : 2; /* among ranges that start together, the higher has the better name */
    uint32_t name;     /* an offset into the owner's strings */
};

static inline struct range range_make(uint64_t start, uint64_t size, unsigned rank, uint32_t name)
{
    return (struct range){start, MIN(size, RANGE_MAX_SIZE) & RANGE_MAX_SIZE, rank & 3, name};
}

static inline gboolean range_covers(const struct range *range, uint64_t address)
{
    return address - range->start < range->size;
}

/* An index is a GArray of struct range. */
GArray *index_new(void);
void index_sort(GArray *index);
/* How many ranges start at or before `address`. */
size_t index_position(const GArray *index, uint64_t address);
/* The covering range that starts last, or NULL. Its aliases stand just before it. */
const struct range *index_find(const GArray *index, uint64_t address);

static inline struct range *index_at(const GArray *index, size_t position)
{
    return &g_array_index(index, struct range, position);
}
