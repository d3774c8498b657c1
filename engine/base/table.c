#include "engine/base/table.h"

enum {
    FIRST_CAPACITY = 16,
    SLOTS_PER_ENTRY = 2,
    CACHE_LINE = 64,
    MOST_WARMED = 2 << 20,
    SWEEP_ADVANTAGE = 8
};

void table_init(struct table *table, size_t key_size, size_t entry_size)
{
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

static void index_entry(struct table *table, uint32_t id)
{
    uint64_t slot = hash_words(table_at(table, id), table->key_size);
    while (table->slots[slot & table->mask])
        slot++;
    table->slots[slot & table->mask] = id;
}

/* Only a table without free entries grows, so every id below the limit is in use. */
static void grow(struct table *table)
{
    table->capacity *= 2;
    table->mask = table->capacity * SLOTS_PER_ENTRY - 1;
    table->entries = g_realloc_n(table->entries, table->capacity, table->entry_size);
    g_free(table->slots);
    table->slots = g_new0(uint32_t, (size_t)table->mask + 1);
    for (uint32_t id = 1; id < table->limit; id++)
        index_entry(table, id);
}

uint32_t table_add(struct table *table, const void *key)
{
    uint32_t id = table->free_id;
    if (id) {
        memcpy(&table->free_id, table_at(table, id), sizeof id);
    } else {
        if (table->limit == table->capacity)
            grow(table);
        id = table->limit++;
    }
    memset(table_at(table, id), 0, table->entry_size);
    memcpy(table_at(table, id), key, table->key_size);
    index_entry(table, id);
    table->count++;
    return id;
}

void table_sweep(struct table *table, const bool *keep, GDestroyNotify release)
{
    bool *used = g_new0(bool, table->limit);
    for (size_t slot = 0; slot <= table->mask; slot++)
        used[table->slots[slot]] = true;
    clear_slots(table);
    for (uint32_t id = table->limit - 1; id > 0; id--) {
        if (used[id] && keep && keep[id]) {
            index_entry(table, id);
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
