/*
 * The events `memory` and `allocations` weigh bytes that are still held. Each counts in the slice
 * in which it was taken, until it is given back.
 */
#pragma once

#include <stdint.h>

enum holding {
    HOLDS_NOTHING,
    HOLDS_PAGES,  /* that faults have made resident */
    HOLDS_BLOCKS, /* that an allocator has handed out */
};

/* The raw data of a sample of `memory`. */
struct page_fault {
    uint64_t address;
    uint64_t page_size; /* or 0 where the kernel does not tell */
};

/* The values of the field `kind`. Heap pages are the anonymous ones that are malloc's. */
enum page_kind { PAGES_HEAP, PAGES_ANONYMOUS, PAGES_FILE, PAGES_SHARED, PAGE_KINDS };

#define PAGE_KIND_FIELD "kind"

static inline const char *page_kind_name(enum page_kind kind)
{
    static const char *const names[PAGE_KINDS] = {[PAGES_HEAP] = "heap",
                                                  [PAGES_ANONYMOUS] = "anonymous",
                                                  [PAGES_FILE] = "file",
                                                  [PAGES_SHARED] = "shared"};
    return names[kind];
}

/* Which of an allocator's calls are probed. Each level includes those before it. */
enum watch_level { WATCH_NOTHING, WATCH_FREES, WATCH_ALL };

enum heap_step {
    HEAP_ASKED,    /* for `size` times `count` bytes; `block` is where to store the result, or 0 */
    HEAP_RETURNED, /* `block` is the result of the thread's latest call */
    HEAP_STORED,   /* the result is in memory, unless `block`, the function's own result, is set */
    HEAP_FREED,
};

/* The raw data of a sample of `allocations`. allocators.c has the kernel write it. */
struct heap_call {
    uint64_t common_fields, address;
    uint64_t block;
    union {
        uint64_t size;
        uint64_t flags; /* x86's, with a `condition` */
    };
    uint64_t count;
    uint16_t step;
    uint8_t condition; /* see struct site */
    uint8_t is_stepped;
} __attribute__((packed));
