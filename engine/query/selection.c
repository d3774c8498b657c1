#include "engine/query/selection.h"

#include "engine/query/wait_events.h"
#include "engine/query/waits.h"

/*
 * A vmlinux takes a second and hundreds of megabytes, so one that the user did not name is first
 * read for a table of lines, files or inlined functions. Stacks and snapshots do without until
 * then.
 */
static bool reads_kernel_lines(const struct profile *profile, const struct query *query)
{
    if (profile->source->kernel.vmlinux || profile->stacks.has_asked_kernel_lines)
        return true;
    for (size_t i = 0; query->shape == SHAPE_ROWS && i < query->key_count; i++)
        if (query->keys[i]->needs_lines)
            return true;
    return false;
}

/* Time on the CPU has no reason, object or waker. */
static bool groups_by_derived_field(const struct source *source, const struct query *query)
{
    for (size_t i = 0; i < query->key_count; i++)
        for (size_t event = 0; query->keys[i]->field && event < source->event_count; event++)
            if (query->keys[i]->field->places[event].is_derived)
                return true;
    return false;
}

static const struct field *syscall_field(const struct source *source)
{
    for (size_t i = 0; source->fields && i < source->fields->len; i++) {
        const struct field *field = source->fields->pdata[i];
        if (field->is_syscall && g_str_equal(field->name, "id"))
            return field;
    }
    return NULL;
}

struct selection selection_make(const struct profile *profile, const struct query *query,
                                uint64_t end)
{
    const struct store *store = &profile->store;
    size_t last = store->slices->len;
    while (last > 1 && store_slice(store, last - 1)->start >= end)
        last--;
    uint64_t to = store_slice(store, last - 1)->end;
    uint64_t from = clock_span(query->span, to);
    /* A run ends in mid-slice. Its last window takes in the whole of its first slice. */
    if (profile->ending && !query->end)
        from -= from % profile->cadence.slice;
    from = MAX(from, query->floor);
    size_t first = query->floor >= to ? last : last - 1;
    while (first > 0 && store_slice(store, first - 1)->start >= from)
        first--;
    bool has_states = false, lacks_events = false;
    for (size_t event = 0; event < profile->source->event_count; event++) {
        bool is_had = query_has_event(query, profile->source->events, event);
        has_states |= is_had && profile->source->events[event].detail == DETAIL_STATE;
        lacks_events |= !is_had;
    }
    bool splits_time =
        query->shape == SHAPE_ARCHIVE ||
        (query->shape == SHAPE_ROWS && !query_lists_waits(query) && !query_code_keys(query) &&
         !groups_by_derived_field(profile->source, query));
    return (struct selection){
        .profile = profile,
        .query = query,
        .first = store_slice(store, first),
        .end = store_slice(store, last),
        .from = first < last ? store_slice(store, first)->start : to,
        .to = to,
        .reads_kernel_lines = reads_kernel_lines(profile, query),
        .syscall = syscall_field(profile->source),
        .view = stack_view_choose(&profile->stacks, query->is_native),
        .depends_on_events = has_states || lacks_events || source_holds_bytes(profile->source) ||
                             query->hide_kernel || query->occurrences_at_callers,
        .with_running = has_states && splits_time,
    };
}

static bool passes(const struct selection *selection, const struct filter *filter,
                   const struct resolved_cell *resolved)
{
    struct value value = selection_value(selection, filter->key, resolved);
    /* A list is of names, and a runtime's function has more than its name in its id. */
    bool needs_name = filter->any_of && value.text && resolved->frame->kind == CODE_RUNTIME;
    uint64_t id = needs_name ? value.text->id : value.id;
    for (size_t i = 0; filter->any_of && i < filter->any_of->len; i++)
        if (g_array_index(filter->any_of, uint64_t, i) == id)
            return true;
    return !filter->any_of && (filter->id == id) != filter->is_inverse;
}

static bool passes_all(const struct selection *selection, const struct filter *filters,
                       size_t count, const struct resolved_cell *resolved)
{
    for (size_t i = 0; i < count; i++)
        if (!passes(selection, &filters[i], resolved))
            return false;
    return true;
}

bool selection_admits_cpu(const struct selection *selection, const struct resolved_cell *resolved)
{
    const struct query *query = selection->query;
    for (size_t i = 0; i < query->filter_count; i++)
        if (query->filters[i].key->of_location && !passes(selection, &query->filters[i], resolved))
            return false;
    return true;
}

bool selection_in_focus(const struct selection *selection, const struct resolved_cell *resolved)
{
    return passes_all(selection, selection->query->focus.filters, selection->query->focus.count,
                      resolved);
}

static bool is_on_a_counter(const struct event_kind *kind)
{
    uint32_t type = kind->attr.type;
    if (kind->role == ROLE_CYCLES || kind->role == ROLE_INSTRUCTIONS)
        return true;
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)
        return true;
    /* A PMU with a type of its own may be for probes, but those are not sampled at a frequency. */
    return type > PERF_TYPE_MAX && kind->frequency;
}

/* Where idle time is left out, so is what counters count in it, or their ratios would be wrong. */
static bool leaves_out_idle(const struct source *source, const struct event_kind *kind)
{
    if (!is_on_a_counter(kind))
        return kind_follows_time(kind);
    for (size_t event = 0; event < source->event_count; event++)
        if (kind_follows_time(&source->events[event]))
            return true;
    return false;
}

/* The idle task also serves interrupts, which is work. Only a name tells the two apart. */
static inline bool is_idle_time(const struct profile *profile, const struct resolved_cell *resolved)
{
    const struct frame *frame = resolved->frame;
    return frame->kind == CODE_KERNEL && (frame->naming.is_idle || !frame->named) &&
           resolved->task->pid == 0 &&
           leaves_out_idle(profile->source, &profile->source->events[resolved->cell->event]);
}

/*
 * Every thread leaves the CPU in the kernel, so hiding the kernel shows the code that went there.
 * Under a runtime that is its function, which says more than the C library's wrapper does.
 */
static G_GNUC_NO_INLINE void leave_kernel(const struct stacks *stacks,
                                          struct resolved_cell *resolved)
{
    uint32_t running = resolved->view == STACK_VIEW_USUAL && resolved->frame->kind == CODE_KERNEL
                           ? stacks_runtime_part(stacks, resolved->callers)
                           : 0;
    if (running) {
        const struct stack *stack = stacks_at(stacks, running);
        resolved_move(stacks, resolved, (struct callchain){stack->frame, stack->caller});
    }
    while (resolved->frame->kind == CODE_KERNEL && resolved_to_caller(stacks, resolved)) {
    }
}

static bool is_in_c_library(const struct frame *frame)
{
    const char *dso = frame->naming.dso->chars;
    return g_str_has_prefix(dso, "libc.so") || g_str_has_prefix(dso, "libc-") ||
           g_str_has_prefix(dso, "libpthread") || g_str_has_prefix(dso, "ld-musl");
}

/* A thread of the kernel has no such code. There it is the function that called the scheduler. */
static void move_to_calling_code(const struct stacks *stacks, struct resolved_cell *resolved)
{
    struct resolved_cell outer = *resolved;
    leave_kernel(stacks, &outer);
    if (outer.frame->kind == CODE_KERNEL) {
        while (strstr(resolved->frame->naming.symbol->chars, "schedule") &&
               resolved_to_caller(stacks, resolved)) {
        }
        return;
    }
    *resolved = outer;
    while (is_in_c_library(outer.frame))
        if (!resolved_to_caller(stacks, &outer))
            return;
    *resolved = outer;
}

static bool is_in_allocator(const struct frame *frame)
{
    static const char *const libraries[] = {"libjemalloc", "libtcmalloc", "libmimalloc"};
    const char *symbol = frame->naming.symbol->chars;
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        if (g_str_has_prefix(frame->naming.dso->chars, libraries[i]))
            return true;
    return g_str_has_prefix(symbol, "operator new") || g_str_has_prefix(symbol, "_Zn") ||
           is_in_c_library(frame);
}

/* Bytes belong to the code that wanted them, and not to malloc(), memset() or the kernel. */
static void move_to_owner(const struct stacks *stacks, struct resolved_cell *resolved)
{
    struct resolved_cell outer = *resolved;
    leave_kernel(stacks, &outer);
    while (is_in_allocator(outer.frame))
        if (!resolved_to_caller(stacks, &outer))
            return;
    *resolved = outer;
}

/* It may move the cell to one of its callers. */
static G_GNUC_NO_INLINE bool admits_event(const struct selection *selection,
                                          struct resolved_cell *resolved)
{
    const struct query *query = selection->query;
    const struct profile *profile = selection->profile;
    const struct event_kind *kind = &profile->source->events[resolved->cell->event];
    if (!query_has_event(query, profile->source->events, resolved->cell->event) ||
        (cell_is_time_running(kind, resolved->cell) && !selection->with_running))
        return false;
    /* Wake-ups would only add empty rows to the answers about other events. */
    bool is_wakeup = kind_is_wakeups(kind);
    if (is_wakeup && resolved->cell->event != query->event && query->shape == SHAPE_ROWS)
        return false;
    if ((query->hides_idle && waits_is_idle(selection, resolved)) ||
        (query->wait_filter_count && !waits_ended_selected(selection, resolved)))
        return false;
    if (kind->holds && !query->hide_user && (query->shape == SHAPE_ROWS || query->waits_at_callers))
        move_to_owner(&profile->stacks, resolved);
    bool is_wait = kind->detail == DETAIL_STATE || is_wakeup;
    bool is_kernels_occurrence =
        (kind->tracepoint || kind->detail == DETAIL_LATENCY || kind_is_figure(kind)) &&
        resolved->frame->kind == CODE_KERNEL;
    /* A timed system call's stack ends in user code. */
    bool is_timed_call =
        selection->syscall && selection->syscall->places[resolved->cell->event].is_derived;
    if (!is_wait && !is_kernels_occurrence && !is_timed_call)
        return true;
    if (is_wait ? query->waits_at_callers : query->occurrences_at_callers)
        move_to_calling_code(&profile->stacks, resolved);
    else if (query->hide_kernel)
        leave_kernel(&profile->stacks, resolved);
    return true;
}

static inline bool admits(const struct selection *selection, struct resolved_cell *resolved)
{
    const struct query *query = selection->query;
    if (selection->depends_on_events && !admits_event(selection, resolved))
        return false;
    bool is_hidden = resolved->frame->kind == CODE_KERNEL ? query->hide_kernel : query->hide_user;
    return !is_hidden && !is_idle_time(selection->profile, resolved) &&
           passes_all(selection, query->filters + query->wait_filter_count,
                      query->filter_count - query->wait_filter_count, resolved);
}

/* It is apart, so that a profile without a runtime pays one branch a cell for it. */
static G_GNUC_NO_INLINE void enter_view(const struct selection *selection,
                                        struct resolved_cell *resolved)
{
    const struct stacks *stacks = &selection->profile->stacks;
    struct callchain callchain = {resolved->frame_id, resolved->callers};
    resolved->view = (uint16_t)selection->view;
    resolved->is_flat = stacks_is_flat(stacks, callchain.callers);
    resolved_move(stacks, resolved, stack_view_enter(stacks, selection->view, callchain));
}

static inline void resolve(struct resolved_cell *resolved, const struct selection *selection,
                           const struct slice *slice, const struct cell *cell)
{
    const struct profile *profile = selection->profile;
    struct callchain callchain = {cell->frame, cell->callers};
    resolved->slice = slice;
    resolved->cell = cell;
    resolved->task = tasks_at(&profile->tasks, cell->task);
    resolved_move(&profile->stacks, resolved, callchain);
    resolved->level = 0;
    resolved->view = STACK_VIEW_WHOLE;
    resolved->is_flat = !callchain.callers;
    if (selection->view != STACK_VIEW_WHOLE)
        enter_view(selection, resolved);
}

bool selection_admits(const struct selection *selection, const struct cell *cell,
                      struct resolved_cell *resolved)
{
    resolve(resolved, selection, NULL, cell);
    return admits(selection, resolved);
}

size_t selection_take(const struct selection *selection, struct cell_cursor *at,
                      struct resolved_cell batch[TABLE_BATCH])
{
    const struct profile *profile = selection->profile;
    size_t taken = 0;
    for (at->slice = at->slice ?: selection->first; !taken && at->slice < selection->end;) {
        const struct slice *slice = at->slice;
        bool is_digest = selection->uses_digests && slice->digest.cells;
        const struct cell *cells = is_digest ? slice->digest.cells : slice->cells;
        size_t count = is_digest ? slice->digest.count : slice->cell_count;
        size_t end = MIN(at->index + TABLE_BATCH, count);
        /* Cells point all over memory. Fetching ahead is what keeps a large query quick. */
        for (size_t i = end; i < MIN(end + TABLE_BATCH, count); i++) {
            const struct frame *frame = stacks_frame(&profile->stacks, cells[i].frame);
            prefetch(cells + i + 4L * TABLE_BATCH);
            prefetch(&frame->naming.failure);
            prefetch(&frame->kind);
            prefetch(&tasks_at(&profile->tasks, cells[i].task)->pid);
            prefetch(stacks_at(&profile->stacks, cells[i].callers));
        }
        for (size_t i = at->index; i < end; i++) {
            resolve(&batch[taken], selection, slice, &cells[i]);
            taken += admits(selection, &batch[taken]);
        }
        *at = end < count ? (struct cell_cursor){slice, end} : (struct cell_cursor){slice + 1, 0};
    }
    return taken;
}
