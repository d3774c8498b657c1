/* Looks at which pages of a process are resident. It needs only the right to read the process. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "engine/model/held.h"

/* The kernel's counts of a process's resident memory. Heap pages are among the anonymous ones. */
enum resident_count { RESIDENT_ANONYMOUS, RESIDENT_FILE, RESIDENT_SHARED, RESIDENT_COUNTS };

struct page_look {
    uint64_t address;
    uint64_t born;   /* for the asker */
    bool needs_kind; /* else `kind` is left as it is */
    bool is_resident;
    uint8_t kind; /* enum page_kind */
};

struct residence {
    int32_t pid;
    uint64_t serial; /* for the asker */
    GArray *pages;   /* struct page_look */
    bool is_gone;
    bool is_refused; /* only the counts could be read, so every page is taken to be resident */
    uint64_t bytes[RESIDENT_COUNTS];
};

/* Fills in what is not given. It may sort the pages, and may block. */
void residence_look(struct residence *residence);

static inline enum resident_count resident_count_of(enum page_kind kind)
{
    if (kind == PAGES_FILE)
        return RESIDENT_FILE;
    return kind == PAGES_SHARED ? RESIDENT_SHARED : RESIDENT_ANONYMOUS;
}
