#include "engine/store/maps.h"

#include <assert.h>
#include <stdatomic.h>
#include <string.h>

#include "engine/base/number.h"

static int by_end(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return COMPARE(((const struct mapping *)a)->end, ((const struct mapping *)b)->end);
}

/* Two engines can count at once. The counter orders nothing else: it only has to be atomic. */
static uint64_t next_version(void)
{
    static atomic_uint_fast64_t versions;
    return ++versions;
}

struct maps *maps_new(void)
{
    struct maps *maps = g_new(struct maps, 1);
    *maps = (struct maps){.references = 1,
                          .version = next_version(),
                          .tree = g_tree_new_full(by_end, NULL, g_free, NULL)};
    return maps;
}

struct maps *maps_ref(struct maps *maps)
{
    maps->references++;
    return maps;
}

void maps_unref(struct maps *maps)
{
    assert(maps->references > 0);
    if (--maps->references)
        return;
    g_tree_unref(maps->tree);
    g_free(maps);
}

static void add(struct maps *maps, const struct mapping *mapping)
{
    g_tree_insert(maps->tree, g_memdup2(mapping, sizeof *mapping), NULL);
}

static struct mapping *first_ending_after(const struct maps *maps, uint64_t address)
{
    GTreeNode *node = g_tree_upper_bound(maps->tree, &(struct mapping){.end = address});
    return node ? g_tree_node_key(node) : NULL;
}

static struct maps *make_private(struct maps *shared)
{
    if (shared->references == 1)
        return shared;
    struct maps *copy = maps_new();
    for (GTreeNode *node = g_tree_node_first(shared->tree); node; node = g_tree_node_next(node))
        add(copy, g_tree_node_key(node));
    shared->references--;
    return copy;
}

void maps_insert(struct maps **shared, struct mapping mapping)
{
    if (mapping.end <= mapping.start)
        return;
    struct maps *maps = make_private(*shared);
    *shared = maps;
    memset(maps->recent, 0, sizeof maps->recent);
    maps->version = next_version();
    for (;;) {
        const struct mapping *old = first_ending_after(maps, mapping.start);
        if (!old || old->start >= mapping.end)
            break;
        struct mapping below = *old, above = *old;
        g_tree_remove(maps->tree, &below);
        below.end = mapping.start;
        if (below.start < below.end)
            add(maps, &below);
        above.offset += mapping.end - above.start;
        above.start = mapping.end;
        if (above.start < above.end)
            add(maps, &above);
    }
    add(maps, &mapping);
}

const struct mapping *maps_search(struct maps *maps, uint64_t address)
{
    const struct mapping *mapping = first_ending_after(maps, address);
    if (!mapping || mapping->start > address)
        return NULL;
    maps->recent[maps->next_recent++ % RECENT_MAPPINGS] = mapping;
    return mapping;
}

const struct mapping *maps_find_below(const struct maps *maps, uint64_t address)
{
    GTreeNode *above = g_tree_upper_bound(maps->tree, &(struct mapping){.end = address});
    GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(maps->tree);
    return node ? g_tree_node_key(node) : NULL;
}

const struct mapping *maps_find_module(const struct maps *maps, uint32_t module)
{
    for (GTreeNode *node = g_tree_node_first(maps->tree); node; node = g_tree_node_next(node))
        if (((const struct mapping *)g_tree_node_key(node))->module == module)
            return g_tree_node_key(node);
    return NULL;
}

void maps_mark_modules(const struct maps *maps, bool *used)
{
    for (GTreeNode *node = g_tree_node_first(maps->tree); node; node = g_tree_node_next(node))
        used[((const struct mapping *)g_tree_node_key(node))->module] = true;
}
