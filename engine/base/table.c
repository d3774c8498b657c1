#include "engine/base/table.h"

#include <assert.h>

enum {
    FIRST_CAPACITY = 16,
    SLOTS_PER_ENTRY = 2,
    CACHE_LINE = 64,
    MOST_WARMED = 2 << 20,
    SWEEP_ADVANTAGE = 8
};

void table_init(struct table *table, size_t key_size, size_t entry_size)
{
    assert(key_size && key_size % sizeof(uint64_t) == 0 && key_size <= entry_size);
    *table = (struct table){
        .entries = g_malloc0_n(FIRST_CAPACITY, entry_size),
        .slots = g_new0(uint32_t, (size_t)FIRST_CAPACITY * SLOTS_PER_ENTRY),
        .key_size = key_size,
        .entry_size = entry_size,
        .mask = FIRST_CAPACITY * SLOTS_PER_ENTRY - 1,
        .limit = 1,
        .capacity = FIRST_CAPACITY,
    };
}

void table_destroy(struct table *table)
{
    g_free(table->entries);
    g_free(table->slots);
}

static void clear_slots(struct table *table)
{
    memset(table->slots, 0, ((size_t)table->mask + 1) * sizeof *table->slots);
}

void table_clear(struct table *table)
{
    clear_slots(table);
    table->count = table->free_id = 0;
    table->limit = 1;
}

static void index_entry(struct table *table, uint32_t id, uint64_t hash)
{
    assert(id && id <= table->mask);
    uint64_t slot = hash;
    while (table->slots[slot & table->mask])
        slot++;
    table->slots[slot & table->mask] = id | table_tag(table, hash);
}

static uint64_t hash_of(const struct table *table, uint32_t id)
{
    return hash_words(table_at(table, id), table->key_size);
}

static uint32_t round_capacity(size_t most)
{
    assert(most <= UINT32_MAX / 2 / SLOTS_PER_ENTRY);
    return UINT32_C(1) << g_bit_storage(most);
}

/* Leaves the slots empty. */
static void resize(struct table *table, uint32_t capacity)
{
    table->capacity = capacity;
    table->mask = round_capacity(capacity - 1) * SLOTS_PER_ENTRY - 1;
    table->entries = g_realloc_n(table->entries, table->capacity, table->entry_size);
    g_free(table->slots);
    table->slots = g_new(uint32_t, (size_t)table->mask + 1);
    clear_slots(table); /* fresh pages that are read first would fault twice */
}

static void index_all(struct table *table)
{
    for (uint32_t first = 1; first < table->limit; first += TABLE_BATCH) {
        uint64_t hashes[TABLE_BATCH];
        uint32_t count = MIN(TABLE_BATCH, table->limit - first);
        for (uint32_t i = 0; i < count; i++) {
            hashes[i] = hash_of(table, first + i);
            prefetch(&table->slots[hashes[i] & table->mask]);
        }
        for (uint32_t i = 0; i < count; i++)
            index_entry(table, first + i, hashes[i]);
    }
}

void table_reserve(struct table *table, size_t most)
{
    if (most < table->capacity)
        return;
    assert(!table->free_id && table->limit == table->count + 1);
    resize(table, round_capacity(most));
    index_all(table);
}

void table_over_array(struct table *table, size_t key_size, size_t entry_size, void *entries,
                      size_t count, size_t most)
{
    assert(count <= most && most < UINT32_MAX);
    *table = (struct table){
        .entries = entries, .key_size = key_size, .entry_size = entry_size, .limit = 1};
    resize(table, (uint32_t)most + 1); /* no more than that, so that the array need not move */
    memmove(table_at(table, 1), table->entries, count * entry_size);
}

void table_from_array(struct table *table, size_t key_size, size_t entry_size, void *entries,
                      size_t count, size_t most)
{
    table_over_array(table, key_size, entry_size, entries, count, most);
    table->count = (uint32_t)count;
    table->limit = table->count + 1;
    index_all(table);
}

void *table_into_array(struct table *table)
{
    assert(!table->free_id && table->limit == table->count + 1);
    g_free(table->slots);
    memmove(table->entries, table_at(table, 1), table->count * table->entry_size);
    return g_realloc_n(table->entries, table->count, table->entry_size);
}

uint32_t table_add(struct table *table, const void *key)
{
    return table_intern(table, key, table->key_size);
}

void table_sweep(struct table *table, const bool *keep, GDestroyNotify release)
{
    bool *used = g_new0(bool, table->limit);
    for (size_t slot = 0; slot <= table->mask; slot++)
        used[table->slots[slot] & table->mask] = true;
    clear_slots(table);
    for (uint32_t id = table->limit - 1; id > 0; id--) {
        if (used[id] && keep && keep[id]) {
            index_entry(table, id, hash_of(table, id));
        } else if (used[id]) {
            if (release)
                release(table_at(table, id));
            memset(table_at(table, id), 0, table->entry_size);
            memcpy(table_at(table, id), &table->free_id, sizeof id);
            table->free_id = id;
            table->count--;
        }
    }
    g_free(used);
}

void table_compact(struct table *table, const uint32_t *new_ids, GDestroyNotify release)
{
    assert(!table->free_id);
    uint32_t count = 0;
    for (uint32_t id = 1; id < table->limit; id++) {
        if (new_ids[id]) {
            count++;
            assert(new_ids[id] == count);
            memmove(table_at(table, count), table_at(table, id), table->entry_size);
        } else if (release) {
            release(table_at(table, id));
        }
    }
    table->count = count;
    table->limit = count + 1;
    /* Pages that were once written stay in memory unless they are cut off. */
    table->entries = g_realloc_n(table->entries, table->limit, table->entry_size);
    resize(table, round_capacity(count));
    index_all(table);
}

size_t table_bytes(const struct table *table)
{
    return table->count * (table->entry_size + SLOTS_PER_ENTRY * sizeof *table->slots);
}

static void warm(const void *memory, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE)
        (void)((const volatile char *)memory)[at];
}

void table_warm(const struct table *table, size_t lookups)
{
    size_t slots = ((size_t)table->mask + 1) * sizeof *table->slots,
           entries = table->limit * table->entry_size;
    if (slots + entries > MIN(MOST_WARMED, lookups * CACHE_LINE * SWEEP_ADVANTAGE))
        return;
    warm(table->slots, slots);
    warm(table->entries, entries);
}
