#include "engine/names/jit_table.h"

#include "symbols/partition.h"

#include <assert.h>
#include <stdatomic.h>
#include <string.h>

/* No address has these top bits: a user's has them clear, and the kernel's has them set. */
#define TAG (UINT64_C(2) << 62)
#define TAG_MASK (UINT64_C(3) << 62)

enum { WITHIN_BITS = 32, NO_FUNCTION = 0 };
/* A node of a tree takes six times the room of a span, so the tree holds only a small share. */
enum { FEW_RECENT = 256, SPANS_PER_RECENT = 32 };

struct function {
    uint64_t start;
    uint32_t size, name;
};

/* What is left of a function after later ones have taken its addresses. */
struct span {
    uint64_t start;
    uint32_t size;
    uint32_t function; /* counted from 1, as in the `module` of a recent mapping */
};

static atomic_size_t charged_to_all;

void jit_table_init(struct jit_table *table)
{
    *table = (struct jit_table){.functions = g_array_new(FALSE, FALSE, sizeof(struct function)),
                                .names = g_byte_array_new(),
                                .spans = g_array_new(FALSE, FALSE, sizeof(struct span)),
                                .recent = maps_new()};
}

void jit_table_destroy(struct jit_table *table)
{
    charged_to_all -= table->charged;
    maps_unref(table->recent);
    g_array_unref(table->spans);
    g_byte_array_unref(table->names);
    g_array_unref(table->functions);
}

static bool charge(struct jit_table *table, size_t bytes)
{
    if (table->charged + bytes > JIT_TABLE_LIMIT || charged_to_all + bytes > JIT_TABLES_LIMIT) {
        table->is_full = true;
        return false;
    }
    table->charged += bytes;
    charged_to_all += bytes;
    return true;
}

static const struct function *function_numbered(const struct jit_table *table, uint32_t number)
{
    assert(number != NO_FUNCTION && number <= table->functions->len);
    return &g_array_index(table->functions, struct function, number - 1);
}

static const char *name_of(const struct jit_table *table, const struct function *function)
{
    return (const char *)table->names->data + function->name;
}

static struct span span_between(uint64_t start, uint64_t end, uint32_t function)
{
    return (struct span){start, (uint32_t)(end - start), function};
}

static uint64_t end_of(const struct span *span)
{
    return span->start + span->size;
}

/* How many spans end at or before an address. */
static size_t spans_before(const struct jit_table *table, uint64_t address)
{
    return PARTITION_POINT(i, table->spans->len,
                           end_of(&g_array_index(table->spans, struct span, i)) <= address);
}

/*
 * In place: from the first that can change, the spans are moved up by as many as there can be new
 * ones, and merged downwards.
 */
static void merge_recent(struct jit_table *table)
{
    size_t count = table->spans->len, room = 2 * (size_t)g_tree_nnodes(table->recent->tree);
    const struct mapping *lowest = g_tree_node_key(g_tree_node_first(table->recent->tree));
    size_t kept = spans_before(table, lowest->start);
    g_array_set_size(table->spans, (unsigned)(count + room));
    struct span *first = (struct span *)table->spans->data, *end = first + count + room;
    struct span *to = first + kept, *from = memmove(to + room, to, (count - kept) * sizeof *to);
    for (GTreeNode *node = g_tree_node_first(table->recent->tree); node;
         node = g_tree_node_next(node)) {
        const struct mapping *newer = g_tree_node_key(node);
        while (from < end && end_of(from) <= newer->start)
            *to++ = *from++;
        /* Cutting a span in two takes room, and without that its lower part loses its name. */
        if (from < end && from->start < newer->start &&
            (end_of(from) <= newer->end || charge(table, sizeof *to)))
            *to++ = span_between(from->start, newer->start, from->function);
        while (from < end && end_of(from) <= newer->end)
            from++;
        if (from < end && from->start < newer->end)
            *from = span_between(newer->end, end_of(from), from->function);
        if (newer->module != NO_FUNCTION)
            *to++ = span_between(newer->start, newer->end, newer->module);
        assert(to <= from);
    }
    memmove(to, from, (size_t)(end - from) * sizeof *to);
    g_array_set_size(table->spans, (unsigned)((to - first) + (end - from)));
    maps_unref(table->recent);
    table->recent = maps_new();
    table->recent_count = 0;
}

/* The number of the function that is at an address now, or NO_FUNCTION. */
static uint32_t number_at(struct jit_table *table, uint64_t address)
{
    if (!table->functions->len)
        return NO_FUNCTION;
    const struct mapping *recent = maps_find(table->recent, address);
    if (recent)
        return recent->module;
    size_t position = spans_before(table, address);
    if (position == table->spans->len)
        return NO_FUNCTION;
    const struct span *span = &g_array_index(table->spans, struct span, position);
    return span->start <= address ? span->function : NO_FUNCTION;
}

/* The number for a new entry, or NO_FUNCTION. */
static uint32_t number_for(struct jit_table *table, const struct jit_entry *entry)
{
    uint32_t old_number = number_at(table, entry->moved_from ?: entry->start);
    const struct function *old = old_number ? function_numbered(table, old_number) : NULL;
    if (entry->moved_from ? !old : !entry->name)
        return NO_FUNCTION;
    struct function function = {entry->start, (uint32_t)entry->size, table->names->len};
    size_t name_size = 0;
    if (entry->moved_from) {
        function.name = old->name;
    } else if (old && old->start == entry->start && old->size == entry->size &&
               strcmp(name_of(table, old), entry->name) == 0) {
        return old_number; /* Java writes its whole map again each time that it is asked for one. */
    } else {
        name_size = strlen(entry->name) + 1;
    }
    if (!charge(table, sizeof function + sizeof(struct span) + name_size))
        return NO_FUNCTION;
    if (name_size)
        g_byte_array_append(table->names, (const uint8_t *)entry->name, (unsigned)name_size);
    g_array_append_val(table->functions, function);
    return table->functions->len;
}

void jit_table_add(struct jit_table *table, const struct jit_entry *entry)
{
    uint64_t end = entry->start + entry->size;
    if (entry->size >> WITHIN_BITS || end <= entry->start)
        return;
    maps_insert(
        &table->recent,
        (struct mapping){.start = entry->start, .end = end, .module = number_for(table, entry)});
    if (++table->recent_count > FEW_RECENT + table->spans->len / SPANS_PER_RECENT)
        merge_recent(table);
}

uint64_t jit_table_offset(struct jit_table *table, uint64_t address)
{
    uint32_t number = number_at(table, address);
    if (number == NO_FUNCTION)
        return address;
    return TAG | (uint64_t)number << WITHIN_BITS |
           (address - function_numbered(table, number)->start);
}

bool jit_table_function(struct jit_table *table, uint64_t offset, struct jit_entry *function,
                        uint64_t *address)
{
    if ((offset & TAG_MASK) != TAG)
        offset = jit_table_offset(table, offset);
    uint64_t number = (offset ^ TAG) >> WITHIN_BITS;
    if (number == NO_FUNCTION || number > table->functions->len)
        return false;
    const struct function *found = function_numbered(table, (uint32_t)number);
    *function = (struct jit_entry){found->start, found->size, .name = name_of(table, found)};
    *address = found->start + (uint32_t)offset;
    return true;
}
