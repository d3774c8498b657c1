/*
 * Two copies of the blocks of memory that a thread's last walk used, taken in one system call. A
 * walk over such a copy sees nearly one instant, where a read for each frame would span many calls.
 */
#pragma once

#include "engine/runtimes/memory.h"

enum { COPY_BLOCK_SIZE = 512, MOST_COPY_BLOCKS = 256 };

struct block_list {
    uint64_t addresses[MOST_COPY_BLOCKS]; /* in the order of their first use */
    size_t count;
};

struct block_copies {
    struct memory memory; /* reads from the chosen copy, and what that lacks from the process */
    int32_t tid;
    struct block_list held, used;
    unsigned chosen; /* 0 for the earlier copy, 1 for the later */
    uint8_t bytes[2][MOST_COPY_BLOCKS][COPY_BLOCK_SIZE];
};

/* Takes both copies of the `wanted` blocks, chooses the earlier, and empties `used`. */
void block_copies_take(struct block_copies *copies, int32_t tid, const struct block_list *wanted);
/* The blocks that the next walk is likely to want: those used now, and some that were used before.
 */
struct block_list block_copies_likely(const struct block_copies *copies);
