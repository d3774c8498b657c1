/* The executable mappings of an address space. A fork shares them until either side maps more. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t start, end;
    uint64_t offset; /* in the file, of `start` */
    uint32_t module;
};

enum { RECENT_MAPPINGS = 4 };

struct maps {
    const struct mapping *recent[RECENT_MAPPINGS]; /* most lookups end here */
    unsigned next_recent, references;
    uint64_t version; /* no other set of mappings ever has it */
    GTree *tree;
};

struct maps *maps_new(void);
struct maps *maps_ref(struct maps *maps);
void maps_unref(struct maps *maps);

/* The kernel does not report munmap(), so a new mapping replaces whatever it overlaps. */
void maps_insert(struct maps **shared, struct mapping mapping);
const struct mapping *maps_search(struct maps *maps, uint64_t address);
/* Sets `used[module]` for every mapping. */
void maps_mark_modules(const struct maps *maps, bool *used);

static inline const struct mapping *maps_find(struct maps *maps, uint64_t address)
{
    for (size_t i = 0; i < RECENT_MAPPINGS; i++)
        if (maps->recent[i] && address >= maps->recent[i]->start && address < maps->recent[i]->end)
            return maps->recent[i];
    return maps_search(maps, address);
}
