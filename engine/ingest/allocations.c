/*
 * The event "allocations": pairs each call of an allocator with its result, and keeps the block
 * until it is freed. A block counts only if every free was watched from its birth on.
 */
#include "engine/ingest/holdings.h"
#include "engine/ingest/sample.h"
#include "engine/model/registers.h"

/* A block that has lived so long is no longer just part of a request that is under way. */
#define SETTLED_AGE (100 * MILLISECOND)
/* How long the blocks of the last watch stay on view while the next is under way. */
#define WATCH_PATIENCE SECOND

/*
 * A piece's state is its site, a hash of the top of its stack, with this bit set if it has no more
 * of its stack than that.
 */
enum { LACKS_CALLERS = 1 };

/* A thread's call that has yet to return. Its two samples come in either order. */
struct open_allocation {
    struct cell cell;
    uint64_t time, stores_at;
    uint32_t state;
    bool is_open;
    bool has_cell;          /* the sample with the whole stack has come first */
    struct heap_call asked; /* that sample's */
};

struct allocations {
    struct holdings holdings;
    enum watch_level watch;
    uint64_t watched_since; /* at the present level */
    uint64_t tallied_until;
    uint64_t shows_last_until;
    bool is_final; /* no block will be freed any more */
};

static const struct holding_rules rules = {.most_pieces = 512 * 1024};

extern const struct tracker_type allocations_tracker;

static bool declare(struct kinds *kinds)
{
    tracker_take_over(&allocations_tracker, kinds, HOLDS_BLOCKS);
    return false;
}

static struct open_allocation *open_allocation_of(const struct tracker *tracker,
                                                  struct thread *thread)
{
    void **slot = tracker_slot(tracker, thread);
    return *slot ?: (*slot = g_new0(struct open_allocation, 1));
}

/* Whether the call's record, and every free since, can be relied on. */
static bool is_watched(const struct tracker *tracker, uint64_t time)
{
    const struct allocations *state = tracker->state;
    return state->watch == WATCH_ALL && time >= state->watched_since &&
           time >= tracker->ingest->gap_until;
}

static bool is_same_call(const struct heap_call *a, const struct heap_call *b)
{
    return a->address == b->address && a->size == b->size && a->count == b->count;
}

static void hear_sample(struct tracker *tracker, struct thread *thread,
                        const struct sample_record *sample, struct cell cell)
{
    const struct heap_call *call = (const void *)(sample + 1);
    if (tracker->ingest->profile.source->events[sample->event].holds != HOLDS_BLOCKS ||
        sample->raw_size < sizeof *call || call->step != HEAP_ASKED)
        return;
    struct open_allocation *open = open_allocation_of(tracker, thread);
    if (open->is_open && is_same_call(&open->asked, call)) {
        open->state &= ~(uint32_t)LACKS_CALLERS;
        cell_rekey(&open->cell, cell);
    } else {
        *open = (struct open_allocation){.cell = cell, .has_cell = true, .asked = *call};
    }
}

/* Calls through one wrapper that differ only further out seldom share their depth and size too. */
static uint32_t site_of(const struct trace *top, uint64_t bytes)
{
    enum { PAGE = 4096 }; /* threads' stacks begin alike within one */
    if (!top->count)
        return 0;
    uint64_t hash = hash_words(top->addresses, top->count * sizeof *top->addresses);
    hash = hash_pair(hash, top->stack_pointers[0] % PAGE << 8 | g_bit_storage(bytes));
    return top->whole ? 0 : (uint32_t)hash | LACKS_CALLERS;
}

/* A call that an allocator makes to itself takes the outer one's place, and has the same result. */
static void begin_call(struct tracker *tracker, struct thread *thread,
                       const struct sample_record *sample, const struct heap_call *call)
{
    struct ingest *ingest = tracker->ingest;
    struct open_allocation *open = open_allocation_of(tracker, thread);
    struct trace top = {0};
    struct cell cell = cell_make(sample_task(ingest, thread, sample->head.time),
                                 ingest->profile.ignored.cpus ? 0 : sample->head.cpu, sample->event,
                                 sample_callchain(ingest, thread, sample, &top), 0);
    uint64_t bytes = call->size * call->count;
    uint32_t site = site_of(&top, bytes);
    if (open->has_cell && is_same_call(&open->asked, call)) {
        cell = open->cell;
        site &= ~(uint32_t)LACKS_CALLERS;
    }
    cell.count = 1;
    cell.weight = bytes;
    *open = (struct open_allocation){.cell = cell,
                                     .time = sample->head.time,
                                     .stores_at = call->block,
                                     .state = site,
                                     .is_open = true,
                                     .asked = *call};
}

/* The pointer is nearly always a variable of the caller's. 0 if it is not in the copy. */
static uint64_t stored_result(struct tracker *tracker, const struct sample_record *sample,
                              uint64_t address)
{
    struct profile *profile = &tracker->ingest->profile;
    const struct sampled_stack *stack = sample_stack(sample);
    struct unwind_input input;
    uint64_t result = 0;
    if (!sample->has_stack || !registers_translate(profile->source->machine, stack, &input))
        return 0;
    uint64_t offset = address - input.registers[input.machine->sp];
    if (offset < stack->copy_size && offset + sizeof result <= stack->copy_size)
        memcpy(&result, (const char *)sampled_copy(stack) + offset, sizeof result);
    else
        profile->store.open.tallies[TALLY_UNFOLLOWED_BLOCKS]++;
    return result;
}

static void end_call(struct tracker *tracker, struct thread *thread,
                     const struct sample_record *sample, const struct heap_call *call)
{
    struct holdings *holdings = &((struct allocations *)tracker->state)->holdings;
    struct open_allocation *open = tracker_block(tracker, thread);
    if (!open || !open->is_open)
        return;
    open->is_open = false;
    uint64_t block = call->block;
    if (call->step == HEAP_STORED)
        block = (uint32_t)call->block ? 0 : stored_result(tracker, sample, open->stores_at);
    if (!block || !is_watched(tracker, open->time))
        return;
    holdings_follow(holdings, &rules, tracker->ingest, sample->event);
    holdings_add(
        holdings, holdings_holder(holdings, thread->process),
        (struct piece){
            .address = block, .cell = open->cell, .born = sample->head.time, .state = open->state});
}

static void hear_call(struct tracker *tracker, const struct sample_record *sample)
{
    struct holdings *holdings = &((struct allocations *)tracker->state)->holdings;
    struct profile *profile = &tracker->ingest->profile;
    const struct heap_call *call = (const void *)(sample + 1);
    if (profile->source->events[sample->event].holds != HOLDS_BLOCKS ||
        sample->raw_size < sizeof *call)
        return;
    struct thread *thread = tasks_thread(&profile->tasks, &sample->head);
    if (call->step == HEAP_ASKED) {
        begin_call(tracker, thread, sample, call);
    } else if (call->step != HEAP_FREED) {
        end_call(tracker, thread, sample, call);
    } else {
        struct holder *holder = holdings_find_holder(holdings, sample->head.pid);
        struct piece *piece = holder ? holder_find(holder, call->block) : NULL;
        if (piece)
            holdings_remove(holdings, holder, piece);
    }
}

static void tally_watch(struct tracker *tracker, uint64_t time)
{
    enum { MICROSECOND = 1000 };
    struct allocations *state = tracker->state;
    uint64_t *tallies = tracker->ingest->profile.store.open.tallies;
    uint64_t span = clock_span(state->tallied_until, time) / MICROSECOND;
    if (!state->tallied_until)
        return;
    state->tallied_until += span * MICROSECOND;
    tallies[TALLY_HEAP_TIME] += span;
    tallies[TALLY_HEAP_PARTLY_WATCHED] += state->watch < WATCH_ALL ? span : 0;
    tallies[TALLY_HEAP_UNWATCHED] += state->watch == WATCH_NOTHING ? span : 0;
}

/*
 * While no free is watched, the blocks stay as they were when the last one was. They go when the
 * next watch begins, since any may have been freed meanwhile.
 */
static void change_watch(struct tracker *tracker, const struct count_record *change)
{
    struct allocations *state = tracker->state;
    tally_watch(tracker, change->head.time);
    if (state->watch == WATCH_NOTHING) {
        state->shows_last_until = state->holdings.count ? change->head.time + WATCH_PATIENCE : 0;
        holdings_clear(&state->holdings);
    }
    state->watch = (enum watch_level)MIN(change->watch, WATCH_ALL);
    state->watched_since = state->tallied_until = change->head.time;
    if (state->watch == WATCH_NOTHING)
        state->shows_last_until = 0;
}

static void hear(struct tracker *tracker, const struct record *record)
{
    struct allocations *state = tracker->state;
    const struct count_record *count = (const void *)record;
    if (record->type == RECORD_BRIEF) {
        hear_call(tracker, (const void *)record);
        return;
    }
    if (record->type == RECORD_WATCH) {
        change_watch(tracker, count);
        return;
    }
    holdings_hear(&state->holdings, record);
    if (record->type != RECORD_TOPIC ||
        tracker->ingest->profile.source->events[count->event].holds != HOLDS_BLOCKS)
        return;
    tally_watch(tracker, record->time);
    state->watch = WATCH_NOTHING;
    if (count->starts)
        holdings_follow(&state->holdings, &rules, tracker->ingest, count->event);
}

/* Returns how many blocks have found no whole stack. */
static size_t lend_stacks_once(struct holdings *holdings, GHashTable *lenders, uint64_t settled)
{
    size_t lacking = 0;
    FOR_EACH_IN (struct holder, holder, holdings->holders) {
        FOR_EACH_IN (struct piece, piece, holder->pieces) {
            void *site = GUINT_TO_POINTER(piece->state | LACKS_CALLERS);
            if (!(piece->state & LACKS_CALLERS)) {
                if (piece->state && piece->born <= settled)
                    g_hash_table_insert(lenders, site, piece);
                continue;
            }
            const struct piece *lender = g_hash_table_lookup(lenders, site);
            lacking += !lender;
            if (!lender)
                continue;
            struct callchain stack = {lender->cell.frame, lender->cell.callers};
            cell_rekey(&piece->cell,
                       cell_make(piece->cell.task, piece->cell.cpu, piece->cell.event, stack, 0));
            piece->state = 0;
            holdings_touch(holdings, piece->born);
        }
    }
    return lacking;
}

/*
 * A block with only the top of its stack gets the rest from one at its site that is still held too,
 * so callers that free what they take never lend theirs.
 */
static void lend_stacks(struct allocations *state, uint64_t time)
{
    g_autoptr(GHashTable) lenders = g_hash_table_new(NULL, NULL);
    bool is_over = state->is_final || state->watch == WATCH_NOTHING;
    uint64_t settled = is_over ? time : clock_span(SETTLED_AGE, time);
    if (lend_stacks_once(&state->holdings, lenders, settled) && g_hash_table_size(lenders))
        lend_stacks_once(&state->holdings, lenders, settled);
}

static void end_run(struct tracker *tracker, uint64_t time G_GNUC_UNUSED)
{
    ((struct allocations *)tracker->state)->is_final = true;
}

static void end_slice(struct tracker *tracker, uint64_t time)
{
    struct allocations *state = tracker->state;
    struct holdings *holdings = &state->holdings;
    tally_watch(tracker, time);
    if (!holdings->holders)
        return;
    if (time < state->shows_last_until) {
        if (holdings->has_stopped)
            holdings_destroy(holdings);
        return;
    }
    if (holdings->least_bytes)
        tracker->ingest->profile.store.open.tallies[TALLY_HEAP_SAMPLED] = 1;
    if (holdings->stale_from != FOREVER || state->is_final)
        lend_stacks(state, time);
    holdings_publish(holdings, time);
}

/* A free may be among the records that are missing. */
static void forget(struct tracker *tracker, uint64_t time G_GNUC_UNUSED)
{
    struct allocations *state = tracker->state;
    if (state->watch == WATCH_NOTHING)
        return;
    tracker->ingest->profile.store.open.tallies[TALLY_FORGOTTEN_BLOCKS] += state->holdings.count;
    holdings_clear(&state->holdings);
}

static void visit_cells(struct tracker *tracker, cell_visitor *visit, void *context)
{
    holdings_visit_cells(&((struct allocations *)tracker->state)->holdings, visit, context);
    FOR_EACH_THREAD (thread, &tracker->ingest->profile.tasks) {
        struct open_allocation *open = tracker_block(tracker, thread);
        if (open)
            visit(context, &open->cell);
    }
}

static void destroy(struct tracker *tracker)
{
    holdings_destroy(&((struct allocations *)tracker->state)->holdings);
}

const struct tracker_type allocations_tracker = {
    .state_size = sizeof(struct allocations),
    .records = RECORD_BIT(RECORD_BRIEF) | RECORD_BIT(RECORD_WATCH) | RECORD_BIT(RECORD_EXIT) |
               RECORD_BIT(RECORD_TOPIC),
    .declare = declare,
    .hear = hear,
    .hear_sample = hear_sample,
    .end_run = end_run,
    .end_slice = end_slice,
    .forget = forget,
    .visit_cells = visit_cells,
    .destroy = destroy,
};
