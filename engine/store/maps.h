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

/* Returns an empty address space with one reference, which is the caller's. */
struct maps *maps_new(void);
/* Takes a reference and returns the maps. Only the aggregation thread may hold references. */
struct maps *maps_ref(struct maps *maps);
/* Drops a reference, and frees the maps with the last. */
void maps_unref(struct maps *maps);

/*
 * Adds a mapping. The kernel does not report munmap(), so it replaces whatever it overlaps. If
 * others share the maps, `*shared` becomes a copy first.
 */
void maps_insert(struct maps **shared, struct mapping mapping);
/* As maps_find(), without trying the recent mappings first. */
const struct mapping *maps_search(struct maps *maps, uint64_t address);
/* The last mapping that ends at or below `address`, or NULL. */
const struct mapping *maps_find_below(const struct maps *maps, uint64_t address);
/* The first mapping of a module, or NULL. It goes through them all. */
const struct mapping *maps_find_module(const struct maps *maps, uint32_t module);
/* Sets `used[module]` for every mapping. */
void maps_mark_modules(const struct maps *maps, bool *used);

/* The mapping that holds `address`, or NULL. It is valid until the next insertion. */
static inline const struct mapping *maps_find(struct maps *maps, uint64_t address)
{
    for (size_t i = 0; i < RECENT_MAPPINGS; i++)
        if (maps->recent[i] && address >= maps->recent[i]->start && address < maps->recent[i]->end)
            return maps->recent[i];
    return maps_search(maps, address);
}
