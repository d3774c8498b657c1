#include "symbols/index.h"

#include "symbols/partition.h"

#include <string.h>

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    MAX_NESTED = 256, /* how many labels inside a function may hide it */
};

GArray *index_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct range));
}

static void sort_by_digit(const struct range *from, struct range *to, size_t count, unsigned shift)
{
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i].start >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort over the bits that differ: qsort() would be most of the time to load a big file. */
void index_sort(GArray *index)
{
    uint64_t differing = 0;
    gboolean sorted = TRUE;
    for (size_t i = 1; i < index->len; i++) {
        differing |= index_at(index, i)->start ^ index_at(index, 0)->start;
        sorted &= index_at(index, i)->start >= index_at(index, i - 1)->start;
    }
    if (sorted)
        return;
    struct range *spare = g_new0(struct range, index->len);
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        sort_by_digit(index_at(index, 0), spare, index->len, shift);
        memcpy(index->data, spare, index->len * sizeof *spare);
    }
    g_free(spare);
}

size_t index_position(const GArray *index, uint64_t address)
{
    return PARTITION_POINT(i, index->len, index_at(index, i)->start <= address);
}

const struct range *index_find(const GArray *index, uint64_t address)
{
    size_t position = index_position(index, address);
    for (size_t back = 1; back <= MIN(position, MAX_NESTED); back++)
        if (range_covers(index_at(index, position - back), address))
            return index_at(index, position - back);
    return NULL;
}
