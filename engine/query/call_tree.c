#include "engine/query/call_tree.h"

#include "engine/store/footprint.h"

/* The first two members are the key. Parents are made before their children. */
struct node {
    uint32_t parent, row;
    uint32_t first_child, next_sibling;
    uint64_t self, total, samples, before;
};

#define NODE_KEY_SIZE offsetof(struct node, first_child)

/* While the tree is listed, and with the call that a screen still shows from its last answer. */
#define BYTES_PER_NODE (sizeof(struct node) + TABLE_OVERHEAD + 2 * sizeof(struct call))

enum { ROOT = 1 };

static struct node *node_at(const struct table *nodes, uint32_t id)
{
    return table_at(nodes, id);
}

static uint64_t key_of(uint32_t parent, size_t row)
{
    return parent | (uint64_t)row << 32;
}

static uint32_t child_of(struct table *nodes, uint32_t parent, size_t row)
{
    return table_intern(nodes, &(uint64_t){key_of(parent, row)}, NODE_KEY_SIZE);
}

/* The row for something that is no function. */
static size_t label_row(struct grouping *grouping, const struct resolved_cell *sample,
                        struct text *label)
{
    struct text *dso = modules_at(&grouping->selection->profile->modules, MODULE_UNKNOWN)->name;
    struct frame frame = {
        .naming = {.dso = dso, .symbol = label, .dso_id = dso->id, .symbol_id = label->id},
        .kind = CODE_UNKNOWN,
        .lines_asked = true};
    return grouping_row(grouping, &(struct resolved_cell){
                                      .cell = sample->cell, .task = sample->task, .frame = &frame});
}

static void add_label(GArray *path, struct grouping *grouping, const struct resolved_cell *sample,
                      struct text *label)
{
    size_t row = label_row(grouping, sample, label);
    g_array_append_val(path, row);
}

/* The rows of a stack sum's stack, innermost first. */
static void list_path(GArray *path, struct grouping *grouping, const struct stack_sum *stack_sum)
{
    const struct profile *profile = grouping->selection->profile;
    struct resolved_cell resolved = stack_sum_resolve(grouping->selection, stack_sum);
    g_array_set_size(path, 0);
    do {
        size_t row = grouping_row(grouping, &resolved);
        g_array_append_val(path, row);
    } while (grouping_step_out(grouping, &resolved));
    if (stacks_is_cut(&profile->stacks, stack_sum->callers))
        add_label(path, grouping, &resolved, profile->stacks.cut_label);
    if (profile->source->roots_are_threads)
        return;
    if (grouping->selection->query->by_thread)
        add_label(path, grouping, &resolved, resolved.task->name);
    else if (grouping->selection->query->by_process)
        add_label(path, grouping, &resolved, resolved.task->process_name);
}

static void sum_and_link(struct table *nodes)
{
    for (uint32_t id = nodes->limit - 1; id > 0; id--) {
        struct node *node = node_at(nodes, id), *parent = node_at(nodes, node->parent);
        node->total += node->self;
        parent->total += node->total;
        parent->before += node->before;
        node->next_sibling = parent->first_child;
        parent->first_child = id;
    }
}

struct pending {
    const struct node *node;
    const char *name;
    uint64_t row_id;
    uint32_t parent;
};

static int by_name_falling(const void *first, const void *second)
{
    const struct pending *a = first, *b = second;
    return strcmp(b->name, a->name) ?: COMPARE(b->row_id, a->row_id);
}

/* Siblings go by name, so that a flame graph stays put from one refresh to the next. */
static void push_children(GArray *stack, const struct table *nodes, const struct node *node,
                          uint32_t parent, const struct snapshot *snapshot)
{
    size_t first = stack->len;
    for (uint32_t id = node->first_child; id; id = node_at(nodes, id)->next_sibling) {
        const struct node *child = node_at(nodes, id);
        struct pending pending = {
            .node = child,
            .name = snapshot_name(snapshot, child->row),
            .row_id = snapshot->rows[child->row].id,
            .parent = parent,
        };
        if (child->total || child->samples)
            g_array_append_val(stack, pending);
    }
    if (stack->len > first + 1)
        qsort(&g_array_index(stack, struct pending, first), stack->len - first,
              sizeof(struct pending), by_name_falling);
}

static void list_calls(const struct table *nodes, struct snapshot *snapshot)
{
    struct call *calls = snapshot->calls = g_new(struct call, nodes->limit);
    uint64_t *filled = g_new0(uint64_t, nodes->limit); /* by each call's children so far */
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct pending));
    calls[0] = (struct call){.id = 1,
                             .end = 1,
                             .total = node_at(nodes, ROOT)->total,
                             .before = node_at(nodes, ROOT)->before};
    push_children(stack, nodes, node_at(nodes, ROOT), 0, snapshot);
    uint32_t count = 1;
    for (; stack->len; count++) {
        struct pending next = g_array_index(stack, struct pending, --stack->len);
        const struct call *parent = &calls[next.parent];
        calls[count] = (struct call){
            .id = hash_pair(parent->id, next.row_id),
            .row = next.node->row,
            .parent = next.parent,
            .end = count + 1,
            .depth = parent->depth + 1,
            .left = parent->left + filled[next.parent],
            .self = next.node->self,
            .total = next.node->total,
            .samples = next.node->samples,
            .before = next.node->before,
        };
        filled[next.parent] += next.node->total;
        push_children(stack, nodes, next.node, count, snapshot);
    }
    for (uint32_t i = count - 1; i > 0; i--)
        calls[calls[i].parent].end = MAX(calls[calls[i].parent].end, calls[i].end);
    snapshot->call_count = count;
    g_free(filled);
}

void call_tree_init(struct table *nodes)
{
    table_init(nodes, NODE_KEY_SIZE, sizeof(struct node));
    child_of(nodes, 0, 0);
}

/*
 * Returns the node at the end of the stack sum's path. In a tree of `most` nodes, a path ends in
 * [thinned] where it leaves the nodes that there are, and the grouping counts its samples.
 */
static struct node *add_path(struct table *nodes, size_t most, GArray *path,
                             struct grouping *grouping, const struct stack_sum *stack_sum)
{
    const struct profile *profile = grouping->selection->profile;
    bool is_inverted = grouping->selection->query->inverted;
    list_path(path, grouping, stack_sum);
    uint32_t leaf = ROOT;
    for (size_t i = 0; i < path->len; i++) {
        size_t row = g_array_index(path, size_t, is_inverted ? i : path->len - 1 - i);
        if (nodes->count >= most && leaf != ROOT &&
            !table_find(nodes, &(uint64_t){key_of(leaf, row)}, NODE_KEY_SIZE)) {
            struct resolved_cell resolved = stack_sum_resolve(grouping->selection, stack_sum);
            grouping->thinned_samples += stack_sum->samples;
            row = label_row(grouping, &resolved, profile->stacks.thinned_label);
            return node_at(nodes, child_of(nodes, leaf, row));
        }
        leaf = child_of(nodes, leaf, row);
    }
    return node_at(nodes, leaf);
}

static unsigned magnitude_of(const struct stack_sum *stack_sum)
{
    return g_bit_storage(stack_sum->weight) - 1;
}

/* A bit for each magnitude that occurs. */
static uint64_t magnitudes_of(const struct table *stack_sums)
{
    uint64_t magnitudes = 0;
    for (uint32_t id = 1; id < stack_sums->limit; id++)
        magnitudes |= UINT64_C(1) << magnitude_of(table_at(stack_sums, id));
    return magnitudes;
}

/* A tree can be far larger than the stacks that it is made of, so the heaviest paths go first. */
void call_tree_add(struct table *nodes, const struct table *stack_sums, struct grouping *grouping,
                   bool as_baseline)
{
    const struct query *query = grouping->selection->query;
    size_t room =
        footprint_answer_limit(grouping->selection->profile) / (query->baseline.to ? 2 : 1);
    size_t most = (as_baseline ? nodes->count : 0) + room / BYTES_PER_NODE;
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (uint64_t magnitudes = magnitudes_of(stack_sums); magnitudes;) {
        unsigned magnitude = g_bit_storage(magnitudes) - 1;
        magnitudes &= LOW_BITS(magnitude);
        for (uint32_t id = 1; id < stack_sums->limit; id++) {
            const struct stack_sum *stack_sum = table_at(stack_sums, id);
            if (magnitude_of(stack_sum) != magnitude || stack_sum->cell->event != query->event)
                continue;
            struct node *node = add_path(nodes, most, path, grouping, stack_sum);
            if (as_baseline) {
                node->before += stack_sum->weight;
            } else {
                node->self += stack_sum->weight;
                node->samples += stack_sum->samples;
            }
        }
    }
}

void call_tree_finish(struct table *nodes, struct snapshot *snapshot)
{
    sum_and_link(nodes);
    list_calls(nodes, snapshot);
    table_destroy(nodes);
}
