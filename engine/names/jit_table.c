#include "engine/names/jit_table.h"

#include <string.h>

/* No address has these top bits: a user's has them clear, and the kernel's has them set. */
#define TAG (UINT64_C(2) << 62)
#define TAG_MASK (UINT64_C(3) << 62)

enum { WITHIN_BITS = 32, HAS_FUNCTION = 1 };

void jit_table_init(struct jit_table *table)
{
    *table = (struct jit_table){maps_new(), g_array_new(FALSE, FALSE, sizeof(struct jit_entry))};
}

void jit_table_destroy(struct jit_table *table)
{
    maps_unref(table->maps);
    g_array_unref(table->functions);
}

/* Java writes its whole map again each time that it is asked for one. */
static bool is_known(struct jit_table *table, const struct jit_entry *entry)
{
    const struct mapping *mapping = maps_search(table->maps, entry->start);
    uint64_t address;
    const struct jit_entry *known =
        mapping ? jit_table_function(table, entry->start, &address) : NULL;
    return known && known->start == entry->start && mapping->end == entry->start + entry->size &&
           strcmp(known->name, entry->name) == 0;
}

void jit_table_add(struct jit_table *table, const struct jit_entry *entry)
{
    if (entry->size >> WITHIN_BITS || (entry->name && is_known(table, entry)))
        return;
    struct mapping mapping = {entry->start, entry->start + entry->size,
                              TAG | (uint64_t)table->functions->len << WITHIN_BITS, 0};
    if (entry->name && table->functions->len < MAX_JIT_FUNCTIONS) {
        mapping.module = HAS_FUNCTION;
        g_array_append_vals(table->functions, entry, 1);
    }
    maps_insert(&table->maps, mapping);
}

uint64_t jit_table_offset(struct jit_table *table, uint64_t address)
{
    const struct mapping *mapping = table->functions->len ? maps_find(table->maps, address) : NULL;
    return mapping && mapping->module ? address - mapping->start + mapping->offset : address;
}

const struct jit_entry *jit_table_function(struct jit_table *table, uint64_t offset,
                                           uint64_t *address)
{
    if ((offset & TAG_MASK) != TAG)
        offset = jit_table_offset(table, offset);
    uint64_t index = (offset ^ TAG) >> WITHIN_BITS;
    if (index >= table->functions->len)
        return NULL;
    const struct jit_entry *function = &g_array_index(table->functions, struct jit_entry, index);
    *address = function->start + (uint32_t)offset;
    return function;
}
