#include "engine/query/call_tree.h"

#include "engine/store/footprint.h"

/* The first two members are the key. Parents are made before their children. */
struct node {
    uint32_t parent, row;
    uint32_t first_child, next_sibling;
    uint64_t self, total, samples, before;
    uint64_t passing; /* the weight that has come this far, where narrow calls end their paths */
};

#define NODE_KEY_SIZE offsetof(struct node, first_child)

/* While the tree is listed, and with the call that a screen still shows from its last answer. */
#define BYTES_PER_NODE (sizeof(struct node) + TABLE_OVERHEAD + 2 * sizeof(struct call))

enum { ROOT = 1, MOST_LABELS = 2 };
enum {
    NARROW = 2048 /* a call with one such part of the weight fills no column of a flame graph */
};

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

/* The rows that stand outside a stack's outermost function, innermost first. Returns how many. */
static size_t list_labels(struct grouping *grouping, const struct resolved_cell *resolved,
                          uint32_t callers, size_t rows[MOST_LABELS])
{
    const struct profile *profile = grouping->selection->profile;
    const struct query *query = grouping->selection->query;
    size_t count = 0;
    if (stacks_is_cut(&profile->stacks, callers))
        rows[count++] = label_row(grouping, resolved, profile->stacks.cut_label);
    if ((query->by_thread || query->by_process) && !profile->source->roots_are_threads)
        rows[count++] =
            label_row(grouping, resolved,
                      query->by_thread ? resolved->task->name : resolved->task->process_name);
    return count;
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

/* One function of a path. */
struct step {
    uint32_t row;
    uint32_t callers; /* the stack that calls it; 0 if it has none, or is inlined */
};

struct growth {
    struct table *nodes;
    size_t most; /* nodes */
    struct grouping *grouping;
    GArray *steps; /* innermost first */
    /* By stack: where its path ends, when it starts at `start`. NULL if paths cannot be shared. */
    struct known_end {
        uint32_t start, end;
    } * known;
};

/*
 * Moves `node` to its child of that row. In a full tree a path ends in [thinned] where it leaves
 * the nodes that there are: then it returns false, and the grouping counts the samples.
 */
static bool descend(struct growth *growth, const struct stack_sum *stack_sum, size_t row,
                    uint32_t *node)
{
    struct grouping *grouping = growth->grouping;
    bool fits = growth->nodes->count < growth->most || *node == ROOT ||
                table_find(growth->nodes, &(uint64_t){key_of(*node, row)}, NODE_KEY_SIZE);
    if (!fits) {
        struct resolved_cell resolved = stack_sum_resolve(grouping->selection, stack_sum);
        grouping->thinned_samples += stack_sum->samples;
        row = label_row(grouping, &resolved, grouping->selection->profile->stacks.thinned_label);
    }
    *node = child_of(growth->nodes, *node, row);
    return fits;
}

/* Lists the steps up to callers whose path from `start` is known, and returns where that ends. */
static uint32_t list_new_steps(struct growth *growth, struct resolved_cell resolved, uint32_t start)
{
    g_array_set_size(growth->steps, 0);
    do {
        bool is_inlined = resolved.level + 1 < grouping_levels(growth->grouping, &resolved);
        struct step step = {(uint32_t)grouping_row(growth->grouping, &resolved),
                            is_inlined || !growth->known ? 0 : resolved.callers};
        g_array_append_val(growth->steps, step);
        if (step.callers && growth->known[step.callers].start == start)
            return growth->known[step.callers].end;
    } while (grouping_step_out(growth->grouping, &resolved));
    return start;
}

/* Returns the node of the innermost function. Stacks share their outer parts, and so do paths. */
static uint32_t add_path(struct growth *growth, const struct stack_sum *stack_sum)
{
    struct resolved_cell resolved = stack_sum_resolve(growth->grouping->selection, stack_sum);
    size_t labels[MOST_LABELS];
    uint32_t start = ROOT;
    for (size_t i = list_labels(growth->grouping, &resolved, stack_sum->callers, labels); i-- > 0;)
        if (!descend(growth, stack_sum, labels[i], &start))
            return start;
    uint32_t node = list_new_steps(growth, resolved, start);
    for (size_t i = growth->steps->len; i-- > 0;) {
        struct step step = g_array_index(growth->steps, struct step, i);
        if (step.callers)
            growth->known[step.callers] = (struct known_end){start, node};
        if (!descend(growth, stack_sum, step.row, &node))
            break;
    }
    return node;
}

/* From the node of a stack's outermost function in an inverted tree, to the end of its path. */
static uint32_t add_labels(struct growth *growth, const struct stack_sum *stack_sum, uint32_t node)
{
    struct resolved_cell resolved = stack_sum_resolve(growth->grouping->selection, stack_sum);
    size_t labels[MOST_LABELS];
    size_t count = list_labels(growth->grouping, &resolved, stack_sum->callers, labels);
    for (size_t i = 0; i < count; i++)
        if (!descend(growth, stack_sum, labels[i], &node))
            break;
    return node;
}

/* Returns the node at the outer end. */
static uint32_t add_inverted_path(struct growth *growth, const struct stack_sum *stack_sum)
{
    struct resolved_cell resolved = stack_sum_resolve(growth->grouping->selection, stack_sum);
    uint32_t node = ROOT;
    do {
        if (!descend(growth, stack_sum, grouping_row(growth->grouping, &resolved), &node))
            return node;
    } while (grouping_step_out(growth->grouping, &resolved));
    return add_labels(growth, stack_sum, node);
}

static void end_path(struct table *nodes, uint32_t id, const struct stack_sum *stack_sum)
{
    node_at(nodes, id)->self += stack_sum->weight;
    node_at(nodes, id)->samples += stack_sum->samples;
}

/* A stack sum on its way outwards. */
struct climber {
    const struct stack_sum *stack_sum;
    struct resolved_cell resolved;
    uint32_t node;
};

/*
 * An inverted tree shares few nodes, and most are too narrow to be seen. So all paths are followed
 * together, one level at a time, and each is left where its node has become narrow.
 */
static void add_wide_inverted_paths(struct growth *growth, const struct table *stack_sums)
{
    const struct selection *selection = growth->grouping->selection;
    struct climber *climbers = g_new(struct climber, stack_sums->limit);
    size_t count = 0;
    uint64_t weight = 0;
    for (uint32_t id = 1; id < stack_sums->limit; id++) {
        const struct stack_sum *stack_sum = table_at(stack_sums, id);
        if (stack_sum->cell->event != selection->query->event)
            continue;
        climbers[count++] =
            (struct climber){stack_sum, stack_sum_resolve(selection, stack_sum), ROOT};
        weight += stack_sum->weight;
    }
    while (count) {
        for (struct climber *climber = climbers; climber < climbers + count; climber++) {
            climber->node = child_of(growth->nodes, climber->node,
                                     grouping_row(growth->grouping, &climber->resolved));
            node_at(growth->nodes, climber->node)->passing += climber->stack_sum->weight;
        }
        size_t going_on = 0;
        for (struct climber *climber = climbers; climber < climbers + count; climber++) {
            const struct stack_sum *stack_sum = climber->stack_sum;
            struct node *node = node_at(growth->nodes, climber->node);
            if (!grouping_step_out(growth->grouping, &climber->resolved))
                end_path(growth->nodes, add_labels(growth, stack_sum, climber->node), stack_sum);
            else if (node->passing < weight / NARROW)
                node->total += stack_sum->weight;
            else
                climbers[going_on++] = *climber;
        }
        count = going_on;
    }
    g_free(climbers);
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
static void add_whole_paths(struct growth *growth, const struct table *stack_sums, bool as_baseline)
{
    const struct query *query = growth->grouping->selection->query;
    for (uint64_t magnitudes = magnitudes_of(stack_sums); magnitudes;) {
        unsigned magnitude = g_bit_storage(magnitudes) - 1;
        magnitudes &= LOW_BITS(magnitude);
        for (uint32_t id = 1; id < stack_sums->limit; id++) {
            const struct stack_sum *stack_sum = table_at(stack_sums, id);
            if (magnitude_of(stack_sum) != magnitude || stack_sum->cell->event != query->event)
                continue;
            uint32_t end = (query->inverted ? add_inverted_path : add_path)(growth, stack_sum);
            if (as_baseline)
                node_at(growth->nodes, end)->before += stack_sum->weight;
            else
                end_path(growth->nodes, end, stack_sum);
        }
    }
}

void call_tree_add(struct table *nodes, const struct table *stack_sums, struct grouping *grouping,
                   enum tree_part part)
{
    const struct profile *profile = grouping->selection->profile;
    const struct query *query = grouping->selection->query;
    size_t room = footprint_answer_limit(profile) / (query->baseline.to ? 2 : 1);
    struct growth growth = {
        .nodes = nodes,
        .most = (part == TREE_BASELINE ? nodes->count : 0) + room / BYTES_PER_NODE,
        .grouping = grouping,
        .steps = g_array_new(FALSE, FALSE, sizeof(struct step)),
    };
    if (!query->inverted && grouping->row_of_frame)
        growth.known = g_new0(struct known_end, profile->stacks.stacks.limit);
    bool is_all = part == TREE_LAST && nodes->count == 1 && !query->baseline.to;
    if (query->inverted && query->ends_at_narrow_calls && is_all)
        add_wide_inverted_paths(&growth, stack_sums);
    else
        add_whole_paths(&growth, stack_sums, part == TREE_BASELINE);
    g_free(growth.known);
    g_array_unref(growth.steps);
}

void call_tree_finish(struct table *nodes, struct snapshot *snapshot)
{
    sum_and_link(nodes);
    list_calls(nodes, snapshot);
    table_destroy(nodes);
}
