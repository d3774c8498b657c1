#include "engine/query/call_tree.h"

/* A root has no parent, and its event in place of a row. Parents are made before their children. */
struct node {
    uint32_t parent, row;
    uint32_t first_child, next_sibling;
    uint64_t self, total, samples;
};

struct known_stack {
    uint64_t stack, context;
    uint32_t node;
};

#define NODE_KEY_SIZE offsetof(struct node, first_child)
#define KNOWN_KEY_SIZE offsetof(struct known_stack, node)

static struct node *node_at(const struct table *nodes, uint32_t id)
{
    return table_at(nodes, id);
}

static uint32_t child_of(struct table *nodes, uint32_t parent, size_t row)
{
    return table_intern(nodes, &(uint64_t){parent | (uint64_t)row << 32}, NODE_KEY_SIZE);
}

void call_tree_init(struct call_tree *tree, struct grouping *grouping)
{
    const struct query *query = grouping->selection->query;
    *tree = (struct call_tree){grouping, .unknown = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                               .has_task_keys = query_code_keys(query) < query->key_count,
                               .has_inlined = query_key_index(query, &keys[KEY_INLINED]) >= 0};
    table_init(&tree->nodes, NODE_KEY_SIZE, sizeof(struct node));
    table_init(&tree->known, KNOWN_KEY_SIZE, sizeof(struct known_stack));
}

/* Everything but the stack that decides which node a sample belongs to. */
static uint64_t context_of(const struct call_tree *tree, const struct subject *subject, bool is_cut)
{
    const struct query *query = tree->grouping->selection->query;
    uint64_t context = (uint64_t)subject->cell->event << 1 | is_cut;
    if (query->by_thread)
        context = row_id_add(context, subject->task->name_id);
    for (size_t i = 0; tree->has_task_keys && i < query->key_count; i++)
        if (!query->keys[i]->of_code)
            context = row_id_add(context, query->keys[i]->of(subject).id);
    return context;
}

/* A node for something that is no function. */
static uint32_t add_label(struct call_tree *tree, uint32_t parent, const struct subject *sample,
                          struct text *label)
{
    struct text *dso =
        modules_at(&tree->grouping->selection->profile->modules, MODULE_UNKNOWN)->name;
    struct frame frame = {.naming = {dso, label, dso->id, .symbol_id = label->id},
                          .kind = CODE_UNKNOWN,
                          .lines_asked = true};
    struct subject subject = {sample->slice, sample->cell, sample->task, .frame = &frame};
    return child_of(&tree->nodes, parent, grouping_row(tree->grouping, &subject));
}

static uint32_t root_for(struct call_tree *tree, const struct subject *subject, bool is_cut)
{
    const struct selection *selection = tree->grouping->selection;
    uint32_t node = child_of(&tree->nodes, 0, subject->cell->event);
    if (selection->query->by_thread)
        node = add_label(tree, node, subject, subject->task->name);
    if (is_cut && selection->query->shape == SHAPE_TREE)
        node = add_label(tree, node, subject, selection->profile->stacks.cut_label);
    return node;
}

static uint32_t add_frame(struct call_tree *tree, uint32_t node, struct subject subject,
                          uint32_t stack)
{
    const struct stacks *stacks = &tree->grouping->selection->profile->stacks;
    subject.frame_id = stacks_at(stacks, stack)->frame;
    subject.frame = stacks_frame(stacks, subject.frame_id);
    for (size_t level = tree->has_inlined && subject.frame->lines ? subject.frame->lines->count : 1;
         level-- > 0;) {
        subject.level = (uint32_t)level;
        node = child_of(&tree->nodes, node, grouping_row(tree->grouping, &subject));
    }
    return node;
}

/* The node of a stack that other stacks are called from. */
static uint32_t caller_node(struct call_tree *tree, const struct subject *subject, uint32_t stack,
                            bool is_cut)
{
    const struct stacks *stacks = &tree->grouping->selection->profile->stacks;
    struct known_stack key = {stack, .context = context_of(tree, subject, is_cut)};
    uint32_t known = 0;
    for (; key.stack > STACK_CUT && !(known = table_find(&tree->known, &key, KNOWN_KEY_SIZE));
         key.stack = stacks_at(stacks, (uint32_t)key.stack)->caller)
        g_array_append_vals(tree->unknown, &(uint32_t){(uint32_t)key.stack}, 1);
    uint32_t node = known ? ((const struct known_stack *)table_at(&tree->known, known))->node
                          : root_for(tree, subject, is_cut);
    for (; tree->unknown->len; tree->unknown->len--) {
        key.stack = g_array_index(tree->unknown, uint32_t, tree->unknown->len - 1);
        node = add_frame(tree, node, *subject, (uint32_t)key.stack);
        ((struct known_stack *)table_entry(&tree->known, &key, KNOWN_KEY_SIZE))->node = node;
    }
    return node;
}

void call_tree_add(struct call_tree *tree, const struct subject *subject)
{
    const struct stacks *stacks = &tree->grouping->selection->profile->stacks;
    uint32_t caller = caller_node(tree, subject, stacks_at(stacks, subject->stack)->caller,
                                  stacks_is_cut(stacks, subject->stack));
    struct node *node = node_at(&tree->nodes, add_frame(tree, caller, *subject, subject->stack));
    node->self += subject->cell->weight;
    node->samples += subject->cell->samples;
}

static void sum_and_link(struct table *nodes)
{
    for (uint32_t id = nodes->limit - 1; id > 0; id--) {
        struct node *node = node_at(nodes, id), *parent = node_at(nodes, node->parent);
        node->total += node->self;
        parent->total += node->total;
        node->next_sibling = parent->first_child;
        parent->first_child = id;
    }
}

/* A function that is on the path already has this weight counted: recursion counts once. */
static void total_rows(const struct table *nodes, uint32_t root, struct snapshot *snapshot)
{
    uint32_t *on_path = g_new0(uint32_t, snapshot->row_count);
    size_t event = node_at(nodes, root)->row, events = snapshot->source->event_count;
    for (uint32_t id = node_at(nodes, root)->first_child; id && id != root;) {
        const struct node *node = node_at(nodes, id);
        if (!on_path[node->row]++)
            snapshot->measures[node->row * events + event].total += node->total;
        if (node->first_child) {
            id = node->first_child;
            continue;
        }
        for (;
             id != root && (on_path[node_at(nodes, id)->row]--, !node_at(nodes, id)->next_sibling);)
            id = node_at(nodes, id)->parent;
        id = id == root ? root : node_at(nodes, id)->next_sibling;
    }
    g_free(on_path);
}

/* Replaces the tree under `root` with the one that leads from each leaf to its callers. */
static uint32_t invert(struct table *nodes, uint32_t root)
{
    struct table inverted;
    table_init(&inverted, NODE_KEY_SIZE, sizeof(struct node));
    uint32_t top = child_of(&inverted, 0, 0);
    for (uint32_t id = 1; id < nodes->limit; id++) {
        const struct node *leaf = node_at(nodes, id);
        uint32_t at = id, mirrored = top;
        while (leaf->self && node_at(nodes, at)->parent)
            at = node_at(nodes, at)->parent;
        if (!leaf->self || at != root)
            continue;
        for (at = id; at != root; at = node_at(nodes, at)->parent)
            mirrored = child_of(&inverted, mirrored, node_at(nodes, at)->row);
        node_at(&inverted, mirrored)->self += leaf->self;
        node_at(&inverted, mirrored)->samples += leaf->samples;
    }
    table_destroy(nodes);
    *nodes = inverted;
    sum_and_link(nodes);
    return top;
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
        struct pending pending = {child, snapshot_name(snapshot, child->row),
                                  snapshot->rows[child->row].id, parent};
        g_array_append_val(stack, pending);
    }
    if (stack->len > first + 1)
        qsort(&g_array_index(stack, struct pending, first), stack->len - first,
              sizeof(struct pending), by_name_falling);
}

static void list_calls(const struct table *nodes, uint32_t root, struct snapshot *snapshot)
{
    struct call *calls = snapshot->calls = g_new(struct call, nodes->limit);
    uint64_t *filled = g_new0(uint64_t, nodes->limit); /* by each call's children so far */
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct pending));
    calls[0] = (struct call){.id = 1, .end = 1, .total = node_at(nodes, root)->total};
    push_children(stack, nodes, node_at(nodes, root), 0, snapshot);
    uint32_t count = 1;
    for (; stack->len; count++) {
        struct pending next = g_array_index(stack, struct pending, --stack->len);
        const struct call *parent = &calls[next.parent];
        calls[count] = (struct call){row_id_add(parent->id, next.row_id),
                                     next.node->row,
                                     next.parent,
                                     count + 1,
                                     parent->depth + 1,
                                     parent->left + filled[next.parent],
                                     next.node->self,
                                     next.node->total,
                                     next.node->samples};
        filled[next.parent] += next.node->total;
        push_children(stack, nodes, next.node, count, snapshot);
    }
    for (uint32_t i = count - 1; i > 0; i--)
        calls[calls[i].parent].end = MAX(calls[calls[i].parent].end, calls[i].end);
    snapshot->call_count = count;
    g_free(filled);
}

void call_tree_finish(struct call_tree *tree)
{
    struct snapshot *snapshot = tree->grouping->snapshot;
    const struct query *query = &snapshot->query;
    uint32_t chosen = child_of(&tree->nodes, 0, query->event);
    sum_and_link(&tree->nodes);
    for (uint32_t root = node_at(&tree->nodes, 0)->first_child; root;
         root = node_at(&tree->nodes, root)->next_sibling)
        total_rows(&tree->nodes, root, snapshot);
    if (query->shape == SHAPE_TREE)
        list_calls(&tree->nodes, query->inverted ? invert(&tree->nodes, chosen) : chosen, snapshot);
    table_destroy(&tree->nodes);
    table_destroy(&tree->known);
    g_array_unref(tree->unknown);
}
