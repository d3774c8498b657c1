#include "engine/query/breakdown.h"

#include "engine/base/number.h"
#include "engine/query/grouping.h"
#include "engine/query/wait_events.h"

/* The first member is the key. Its texts are borrowed. */
struct share_sum {
    uint64_t id;
    struct share share;
    struct text *path; /* of a line */
};

/* The first member is the key. */
struct stack_weight {
    uint64_t id, weight;
};

struct summing {
    const struct selection *selection;
    struct breakdown *breakdown;
    struct grouping steps; /* only for grouping_step_out() */
    const struct key *function_key;
    bool is_of_code, is_of_function, searches_stacks;
    bool *is_fruitless; /* by stack: nothing from there outwards is in focus */
    GArray *searched;   /* the ids of stacks */
    struct table sums[BREAKDOWNS], stacks;
    struct resolved_cell commonest;
    uint64_t commonest_weight;
    uint32_t module; /* 0 when there are several */
    struct text *cgroup;
};

static bool passes_focus(const struct summing *summing, const struct resolved_cell *resolved,
                         bool of_code)
{
    const struct focus *focus = &summing->selection->query->focus;
    for (const struct filter *filter = focus->filters; filter < focus->filters + focus->count;
         filter++)
        if (filter->key->of_code == of_code &&
            selection_value(summing->selection, filter->key, resolved).id != filter->id)
            return false;
    return true;
}

/*
 * Moves the cell out to its innermost function in focus. `callee` is left at the one before that,
 * if there is one. Stacks share their outer parts, so each part is searched in vain only once.
 */
static bool find_focus(struct summing *summing, struct resolved_cell *resolved,
                       struct resolved_cell *callee)
{
    g_array_set_size(summing->searched, 0);
    while (!passes_focus(summing, resolved, true)) {
        if (!summing->searches_stacks)
            return false;
        *callee = *resolved;
        bool leaves_frame = resolved->level + 1 >= grouping_levels(&summing->steps, resolved);
        if (leaves_frame)
            g_array_append_val(summing->searched, resolved->callers);
        if ((leaves_frame && summing->is_fruitless[resolved->callers]) ||
            !grouping_step_out(&summing->steps, resolved)) {
            for (size_t i = 0; i < summing->searched->len; i++)
                summing->is_fruitless[g_array_index(summing->searched, uint32_t, i)] = true;
            return false;
        }
    }
    return true;
}

static struct share share_of(const struct summing *summing, const struct key *key,
                             const struct resolved_cell *resolved)
{
    return (struct share){.value = selection_value(summing->selection, key, resolved),
                          .kind = resolved->frame->kind};
}

static struct share_sum *add_share(struct summing *summing, enum breakdown_by by,
                                   struct share share, uint64_t weight)
{
    struct share_sum *sum = table_entry(&summing->sums[by], &share.value.id, sizeof sum->id);
    share.weight = saturating_add(sum->share.weight, weight);
    sum->share = share;
    return sum;
}

static void add_by_key(struct summing *summing, enum breakdown_by by, const struct key *key,
                       const struct resolved_cell *resolved)
{
    add_share(summing, by, share_of(summing, key, resolved), resolved->cell->weight);
}

/* Unless inlined functions are rows of their own, the line is the innermost, as it is in a table.
 */
static void add_line(struct summing *summing, const struct resolved_cell *resolved)
{
    const struct frame *frame = resolved->frame;
    if (frame->kind == CODE_KERNEL && !summing->selection->reads_kernel_lines)
        summing->breakdown->lacks_kernel_lines = true;
    if (!frame->lines && selection_may_want_lines(summing->selection, frame)) {
        summing->breakdown->lacks_lines = summing->selection->query->no_lines;
        summing->breakdown->awaits_lines = !summing->selection->query->no_lines;
        if (summing->breakdown->awaits_lines)
            wants_add_lines(summing->selection->wants, summing->selection->profile,
                            resolved->frame_id);
    }
    const struct frame_line *line = frame->lines ? &frame->lines->at[resolved->level] : NULL;
    if (!line || !line->srcline)
        return;
    struct share share = {.value = {.id = line->id, .text = line->srcline}, .kind = frame->kind};
    add_share(summing, BY_LINE, share, resolved->cell->weight)->path = line->path;
}

static void add_stack(struct summing *summing, struct resolved_cell resolved)
{
    struct breakdown *breakdown = summing->breakdown;
    uint64_t weight = resolved.cell->weight;
    breakdown->weight_with_stacks = saturating_add(breakdown->weight_with_stacks, weight);
    uint64_t id = hash_pair(resolved.callers, resolved.frame->naming.symbol_id);
    struct stack_weight *stack = table_entry(&summing->stacks, &id, sizeof id);
    stack->weight = saturating_add(stack->weight, weight);
    if (stack->weight > summing->commonest_weight) {
        summing->commonest_weight = stack->weight;
        summing->commonest = resolved;
    }
    /* Recursion is passed over: the caller is what led into the focus. */
    while (summing->is_of_code && grouping_step_out(&summing->steps, &resolved)) {
        if (!passes_focus(summing, &resolved, true)) {
            add_by_key(summing, BY_CALLER, summing->function_key, &resolved);
            return;
        }
    }
}

static void add_cell(struct summing *summing, struct resolved_cell resolved)
{
    struct breakdown *breakdown = summing->breakdown;
    struct resolved_cell callee = {0};
    if (resolved.cell->event != summing->selection->query->event || !resolved.cell->weight ||
        !passes_focus(summing, &resolved, false) || !find_focus(summing, &resolved, &callee))
        return;
    if (!breakdown->weight) {
        summing->module = resolved.frame->module;
        summing->cgroup = resolved.task->cgroup;
    }
    if (summing->module != resolved.frame->module)
        summing->module = 0;
    if (summing->cgroup && resolved.task->cgroup &&
        summing->cgroup->id != resolved.task->cgroup->id)
        summing->cgroup = NULL;
    breakdown->weight = saturating_add(breakdown->weight, resolved.cell->weight);
    add_by_key(summing, BY_THREAD, &fixed_keys[KEY_TID], &resolved);
    add_by_key(summing, BY_PROCESS, &fixed_keys[KEY_PID], &resolved);
    if (summing->is_of_function)
        add_line(summing, &resolved);
    else
        add_by_key(summing, BY_FUNCTION, summing->function_key, &resolved);
    if (callee.frame)
        add_by_key(summing, BY_CALLEE, summing->function_key, &callee);
    if (!resolved.is_flat)
        add_stack(summing, resolved);
}

static int heaviest_first(const void *first, const void *second)
{
    const struct share *a = &(*(const struct share_sum *const *)first)->share,
                       *b = &(*(const struct share_sum *const *)second)->share;
    return COMPARE(b->weight, a->weight) ?: COMPARE(a->value.id, b->value.id);
}

static void keep_share(struct shares *shares, struct share share)
{
    shares->found++;
    if (shares->count == MAX_SHARES)
        return;
    values_hold(&share.value, 1, 1);
    shares->at[shares->count++] = share;
}

static void keep_heaviest(struct summing *summing, enum breakdown_by by)
{
    const struct table *sums = &summing->sums[by];
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (uint32_t id = 1; id < sums->limit; id++)
        g_ptr_array_add(sorted, table_at(sums, id));
    g_ptr_array_sort(sorted, heaviest_first);
    for (size_t i = 0; i < sorted->len; i++) {
        const struct share_sum *sum = sorted->pdata[i];
        keep_share(&summing->breakdown->by[by], sum->share);
        if (i == 0 && by == BY_LINE)
            summing->breakdown->source_path = text_ref(sum->path);
    }
}

static void keep_commonest_stack(struct summing *summing)
{
    struct resolved_cell resolved = summing->commonest;
    if (!summing->commonest_weight)
        return;
    do {
        struct share share = share_of(summing, summing->function_key, &resolved);
        share.weight = summing->commonest_weight;
        keep_share(&summing->breakdown->stack, share);
    } while (grouping_step_out(&summing->steps, &resolved));
}

static void read_focus(struct summing *summing)
{
    const struct query *query = summing->selection->query;
    for (size_t i = 0; i < query->focus.count; i++) {
        const struct key *key = query->focus.filters[i].key;
        summing->is_of_code |= key->of_code;
        summing->is_of_function |= key_is_symbol(key);
        summing->steps.has_inlined |= key == &fixed_keys[KEY_INLINED];
        summing->searches_stacks |= key_is_symbol(key) || key == &fixed_keys[KEY_SRCLINE];
    }
    summing->searches_stacks &= !query->no_totals;
    summing->function_key = &fixed_keys[summing->steps.has_inlined ? KEY_INLINED : KEY_SYMBOL];
}

static struct breakdown *break_down(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct breakdown *breakdown = g_new0(struct breakdown, 1);
    g_autoptr(GArray) searched = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct summing summing = {.selection = selection,
                              .breakdown = breakdown,
                              .steps = {.selection = selection},
                              .searched = searched};
    read_focus(&summing);
    if (summing.searches_stacks)
        summing.is_fruitless = g_new0(bool, profile->stacks.stacks.limit);
    table_init(&summing.stacks, sizeof(uint64_t), sizeof(struct stack_weight));
    for (enum breakdown_by by = 0; by < BREAKDOWNS; by++)
        table_init(&summing.sums[by], sizeof(uint64_t), sizeof(struct share_sum));

    FOR_EACH_SELECTED (resolved, selection)
        add_cell(&summing, resolved);

    for (enum breakdown_by by = 0; by < BREAKDOWNS; by++) {
        keep_heaviest(&summing, by);
        table_destroy(&summing.sums[by]);
    }
    keep_commonest_stack(&summing);
    const struct module *module = modules_at(&profile->modules, summing.module);
    if (summing.is_of_code && module && module->origin.path && *module->origin.path == '/')
        breakdown->library_path = text_new(module->origin.path);
    breakdown->cgroup = text_ref(summing.cgroup);
    table_destroy(&summing.stacks);
    g_free(summing.is_fruitless);
    return breakdown;
}

static void add_wakers_stack(struct breakdown *breakdown, const struct selection *selection)
{
    struct query query = *selection->query;
    query.event = source_wakeups_for(selection->profile->source, query.event);
    if (query.event == NO_EVENT || query.filter_count + query.focus.count > MAX_FILTERS)
        return;
    for (size_t i = 0; i < query.focus.count; i++)
        query.filters[query.filter_count++] = query.focus.filters[i];
    query.wait_filter_count = query.filter_count;
    query.focus.count = 0;
    struct selection wakeups = *selection;
    wakeups.query = &query;
    struct breakdown *of_wakers = break_down(&wakeups);
    breakdown->wakers_stack = of_wakers->stack;
    breakdown->wakers_weight = of_wakers->weight_with_stacks;
    of_wakers->stack.count = 0;
    breakdown_free(of_wakers);
}

void breakdown_build(struct snapshot *snapshot, const struct selection *selection)
{
    const struct focus *focus = &selection->query->focus;
    snapshot->breakdown = break_down(selection);
    if (focus->count && key_is_of_waiters(focus->filters[0].key))
        add_wakers_stack(snapshot->breakdown, selection);
}

static void release_shares(const struct shares *shares)
{
    for (size_t i = 0; i < shares->count; i++)
        values_hold(&shares->at[i].value, 1, -1);
}

void breakdown_free(struct breakdown *breakdown)
{
    if (!breakdown)
        return;
    for (enum breakdown_by by = 0; by < BREAKDOWNS; by++)
        release_shares(&breakdown->by[by]);
    release_shares(&breakdown->stack);
    release_shares(&breakdown->wakers_stack);
    text_unref(breakdown->library_path);
    text_unref(breakdown->source_path);
    text_unref(breakdown->cgroup);
    g_free(breakdown);
}
