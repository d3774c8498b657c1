/*
 * The interning table of the sample path: a fixed-size key gives a small, stable id, and the id
 * indexes an array of entries. An entry starts with its key, which is whole 8-byte words without
 * padding. Ids start at 1, so that 0 can mean none.
 */
#pragma once

#include <assert.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { TABLE_BATCH = 64 /* lookups that are prepared at once */ };

/* What an entry takes beside itself at worst, which is when the table has just grown. */
#define TABLE_OVERHEAD (4 * sizeof(uint32_t))

struct table {
    char *entries;   /* moves when the table grows */
    uint32_t *slots; /* an id and, in the bits above `mask`, some of its hash; or 0 */
    size_t key_size, entry_size;
    uint32_t mask;
    uint32_t count;
    uint32_t limit; /* every id is below this */
    uint32_t capacity;
    uint32_t free_id; /* heads the list of swept entries */
};

/*
 * Makes an empty table whose entries have `entry_size` bytes, the first `key_size` of them the key.
 */
void table_init(struct table *table, size_t key_size, size_t entry_size);
/* Frees the table's own memory. What entries point to is released with table_sweep() beforehand. */
void table_destroy(struct table *table);
/* Drops all entries and keeps their memory. Ids start at 1 again. */
void table_clear(struct table *table);
/* Takes over an array of `count` entries with different keys, and makes room for `most` in all. */
void table_from_array(struct table *table, size_t key_size, size_t entry_size, void *entries,
                      size_t count, size_t most);
/*
 * Takes over an array as the memory of an empty table. The old entries lie at the ids from 1 to
 * `count`, where each can be read until as many new ones have been added.
 */
void table_over_array(struct table *table, size_t key_size, size_t entry_size, void *entries,
                      size_t count, size_t most);
/*
 * Destroys a table that has no swept entries, and returns its `count` entries in the order of their
 * ids. Free them with g_free().
 */
void *table_into_array(struct table *table);
/* Makes room for `most` entries, in a table that has no swept ones. */
void table_reserve(struct table *table, size_t most);
/* As table_intern(), off the hot path. */
uint32_t table_add(struct table *table, const void *key);
/*
 * Removes the entries whose `keep[id]` is false (all, without `keep`), passing each to `release`.
 * The others keep their ids. `release` may be NULL, and the ids that are freed are used again.
 */
void table_sweep(struct table *table, const bool *keep, GDestroyNotify release);
/*
 * Gives each entry the id `new_ids[id]`, and passes those with 0 there to `release`, which may be
 * NULL. The new ids must count up from 1. Keys may have been changed beforehand, if they still
 * differ. The table must have no swept entries; it hands back the memory that it no longer needs.
 */
void table_compact(struct table *table, const uint32_t *new_ids, GDestroyNotify release);
/* The least memory that its entries and their index take. */
size_t table_bytes(const struct table *table);
/*
 * Between two wake-ups other programs push a table out of the cache. Ahead of `lookups` scattered
 * lookups, this fetches it in one sweep if that is the cheaper way.
 */
void table_warm(const struct table *table, size_t lookups);

/* GCC takes a function that only prefetches for one without effect, and drops its calls. */
static inline void prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* The entry with this id, valid until the next is added. Id 0 is an entry that no key leads to. */
static inline void *table_at(const struct table *table, uint32_t id)
{
    return table->entries + id * table->entry_size;
}

/* Hashes `size` bytes, a multiple of 8. It is quick, and not meant to withstand chosen keys. */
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

/* Combines two numbers into one hash. Their order matters. */
static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    return hash_words((uint64_t[]){first, second}, 2 * sizeof first);
}

/* The bits of a hash that a slot keeps above its id, so that most mismatches need no entry. */
static inline uint32_t table_tag(const struct table *table, uint64_t hash)
{
    return (uint32_t)(hash >> 32) & ~table->mask;
}

/* The slot that has the key, or else the empty one where it belongs. Here and below, passing the
 * key's size lets the compiler unroll hash and comparison. */
static inline uint32_t *table_slot(const struct table *table, const void *key, size_t key_size,
                                   uint64_t hash)
{
    uint32_t tag = table_tag(table, hash);
    for (;; hash++) {
        uint32_t *slot = &table->slots[hash & table->mask];
        uint32_t id = *slot ^ tag; /* above the mask if the tags differ */
        if (!*slot || (id <= table->mask && memcmp(table_at(table, id), key, key_size) == 0))
            return slot;
    }
}

/* The id of `key`, or 0. */
static inline uint32_t table_find(const struct table *table, const void *key, size_t key_size)
{
    return *table_slot(table, key, key_size, hash_words(key, key_size)) & table->mask;
}

/*
 * Returns the id of `key`, and sets `is_new` if it was added. Then the caller must fill in the
 * entry, key and all, before using the table again. `key` must not point into the table.
 */
static inline __attribute__((always_inline)) uint32_t
table_claim(struct table *table, const void *key, size_t key_size, bool *is_new)
{
    uint64_t hash = hash_words(key, key_size);
    uint32_t *slot = table_slot(table, key, key_size, hash);
    *is_new = !*slot;
    if (!*is_new)
        return *slot & table->mask;
    if (table->count + 1 == table->capacity) {
        table_reserve(table, table->capacity);
        slot = table_slot(table, key, key_size, hash);
    }
    /* A swept entry holds the id of the next in place of its key. */
    uint32_t id = table->free_id;
    if (id)
        memcpy(&table->free_id, table_at(table, id), sizeof id);
    else
        id = table->limit++;
    assert(id < table->limit && table->limit <= table->capacity);
    table->count++;
    *slot = id | table_tag(table, hash);
    return id;
}

/* Returns the id of `key`, and adds it if it is new. A new entry is zeroes after its key. */
static inline uint32_t table_intern(struct table *table, const void *key, size_t key_size)
{
    bool is_new;
    uint32_t id = table_claim(table, key, key_size, &is_new);
    if (is_new)
        memset(mempcpy(table_at(table, id), key, key_size), 0, table->entry_size - key_size);
    return id;
}

/* Starts to fetch the slot of `key`, for a lookup that will come soon. */
static inline void table_prefetch_slot(const struct table *table, const void *key, size_t key_size)
{
    prefetch(&table->slots[hash_words(key, key_size) & table->mask]);
}

/*
 * A lookup in a large table waits for memory twice. Ahead of `count` of them, whose keys are
 * `stride` bytes apart, this has all the waits overlap. `count` is at most TABLE_BATCH.
 */
static inline void table_prefetch(const struct table *table, const void *keys, size_t key_size,
                                  size_t stride, size_t count)
{
    assert(count <= TABLE_BATCH);
    uint32_t expected[TABLE_BATCH]; /* each key's tag, and the index of its first slot */
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_words((const char *)keys + i * stride, key_size);
        expected[i] = table_tag(table, hash) | ((uint32_t)hash & table->mask);
        prefetch(&table->slots[hash & table->mask]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = table->slots[expected[i] & table->mask];
        bool has_tag = (slot ^ expected[i]) <= table->mask;
        prefetch(table_at(table, has_tag ? slot & table->mask : 0));
    }
}

/* As table_intern(), but it returns the entry, which is valid until the next is added. */
static inline void *table_entry(struct table *table, const void *key, size_t key_size)
{
    uint32_t id = table_intern(table, key, key_size);
    return table_at(table, id);
}
