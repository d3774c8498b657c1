/*
 * The interning table of the sample path: a fixed-size key gives a small, stable id, and the id
 * indexes an array of entries. An entry starts with its key, which is whole 8-byte words without
 * padding. Ids start at 1, so that 0 can mean none.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct table {
    char *entries; /* moves when the table grows */
    uint32_t *slots;
    size_t key_size, entry_size;
    uint32_t mask;
    uint32_t count;
    uint32_t limit; /* every id is below this */
    uint32_t capacity;
    uint32_t free_id; /* heads the list of swept entries */
};

void table_init(struct table *table, size_t key_size, size_t entry_size);
void table_destroy(struct table *table);
void table_clear(struct table *table);
/* Adds an entry, zeroed after the key, for a key that is not there yet. */
uint32_t table_add(struct table *table, const void *key);
/* Removes the entries whose `keep[id]` is false (all, without `keep`), passing each to `release`.
 */
void table_sweep(struct table *table, const bool *keep, GDestroyNotify release);
size_t table_bytes(const struct table *table);
/*
 * Between two wake-ups other programs push a table out of the cache. Ahead of `lookups` scattered
 * lookups, this fetches it in one sweep if that is the cheaper way.
 */
void table_warm(const struct table *table, size_t lookups);

static inline void *table_at(const struct table *table, uint32_t id)
{
    return table->entries + id * table->entry_size;
}

static inline uint64_t hash_words(const void *key, size_t size)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)key + at, sizeof word);
        __uint128_t product = (__uint128_t)(hash ^ word ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return hash;
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    return hash_words((uint64_t[]){first, second}, 2 * sizeof first);
}

/* The id of `key`, or 0. Passing the key's size lets the compiler unroll hash and comparison. */
static inline uint32_t table_find(const struct table *table, const void *key, size_t key_size)
{
    for (uint64_t slot = hash_words(key, key_size);; slot++) {
        uint32_t id = table->slots[slot & table->mask];
        if (!id || memcmp(table_at(table, id), key, key_size) == 0)
            return id;
    }
}

static inline uint32_t table_intern(struct table *table, const void *key, size_t key_size)
{
    uint32_t id = table_find(table, key, key_size);
    return id ? id : table_add(table, key);
}

/* Finds or adds the entry for `key`. */
static inline void *table_entry(struct table *table, const void *key, size_t key_size)
{
    uint32_t id = table_intern(table, key, key_size);
    return table_at(table, id);
}
