#include "tui/screen/process_tree.h"

/* Rows are given as their index + 1, and node 0 is above the roots. */
struct process_node {
    uint32_t first_child, last_child, next_sibling;
    uint32_t depth;
    bool is_linked, is_folded;
};

enum { INDENT = 2 };

void process_tree_destroy(struct process_tree *tree)
{
    g_clear_pointer(&tree->toggled, g_hash_table_unref);
    g_free(tree->nodes);
}

void process_tree_toggle(struct process_tree *tree, uint64_t serial)
{
    if (!tree->toggled)
        tree->toggled = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_remove(tree->toggled, GSIZE_TO_POINTER(serial)))
        g_hash_table_add(tree->toggled, GSIZE_TO_POINTER(serial));
}

void process_tree_fold_all(struct process_tree *tree, bool folded)
{
    g_clear_pointer(&tree->toggled, g_hash_table_unref);
    tree->is_all_folded = folded;
}

static uint32_t parent_of(const struct snapshot *snapshot, uint32_t node)
{
    return snapshot->processes[node - 1].parent;
}

static void link_to_parent(struct process_node *nodes, const struct snapshot *snapshot,
                           uint32_t node)
{
    struct process_node *parent = &nodes[parent_of(snapshot, node)];
    if (parent->last_child)
        nodes[parent->last_child].next_sibling = node;
    else
        parent->first_child = node;
    parent->last_child = node;
    nodes[node].is_linked = true;
}

/* A parent's own change says little, so by change a branch stands where its first row would. */
static void link_listed(struct process_node *nodes, struct listing *listing)
{
    const struct snapshot *snapshot = listing->snapshot;
    listing_sort(listing, 0, listing->count);
    for (size_t position = 0; !listing->is_by_change && position < listing->count; position++)
        link_to_parent(nodes, snapshot, (uint32_t)listing_row(listing, position) + 1);
    for (size_t position = 0; position < listing->count; position++) {
        uint32_t node = (uint32_t)listing_row(listing, position) + 1;
        if (nodes[node].is_linked)
            node = parent_of(snapshot, node);
        for (; node && !nodes[node].is_linked; node = parent_of(snapshot, node))
            link_to_parent(nodes, snapshot, node);
    }
}

static bool is_folded(const struct process_tree *tree, const struct process_facts *facts)
{
    bool is_toggled =
        tree->toggled && g_hash_table_contains(tree->toggled, GSIZE_TO_POINTER(facts->serial));
    return (tree->is_all_folded && facts->parent) != is_toggled;
}

void process_tree_arrange(struct process_tree *tree, struct listing *listing, bool ignores_folds)
{
    const struct snapshot *snapshot = listing->snapshot;
    g_free(tree->nodes);
    struct process_node *nodes = tree->nodes = g_new0(struct process_node, snapshot->row_count + 1);
    link_listed(nodes, listing);

    uint32_t *order = g_new(uint32_t, snapshot->row_count + 1);
    size_t count = 0;
    for (uint32_t node = nodes[0].first_child; node;) {
        order[count++] = node - 1;
        nodes[node].depth = nodes[parent_of(snapshot, node)].depth + 1;
        nodes[node].is_folded = nodes[node].first_child && !ignores_folds &&
                                is_folded(tree, &snapshot->processes[node - 1]);
        if (nodes[node].first_child && !nodes[node].is_folded) {
            node = nodes[node].first_child;
            continue;
        }
        while (node && !nodes[node].next_sibling)
            node = parent_of(snapshot, node);
        node = nodes[node].next_sibling;
    }
    listing_set_order(listing, order, count);
    g_free(order);
}

void process_tree_draw_branch(const struct process_tree *tree, const struct snapshot *snapshot,
                              size_t row, struct pen *pen, int width)
{
    uint32_t node = (uint32_t)row + 1;
    const struct process_node *own = &tree->nodes[node];
    /* Of a deep tree, the innermost levels are drawn. */
    size_t levels = MIN(own->depth - 1, (size_t)MAX(width / 2 / INDENT - 1, 0));
    const char **lines = g_new(const char *, levels + 1);
    for (size_t level = levels; level-- > 0; node = parent_of(snapshot, node)) {
        bool goes_on = tree->nodes[node].next_sibling;
        if (level + 1 == levels)
            lines[level] = goes_on ? "├─" : "└─";
        else
            lines[level] = goes_on ? "│ " : "  ";
    }
    for (size_t level = 0; level < levels; level++)
        pen_text(pen, STYLE_DIM, lines[level]);
    g_free(lines);
    if (own->is_folded)
        pen_text(pen, STYLE_ACCENT, "+ ");
    else if (levels)
        pen_text(pen, STYLE_DIM, " ");
}
