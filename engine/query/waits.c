#include "engine/query/waits.h"

#include <pthread.h>
#include <xxhash.h>

#include "engine/model/waits.h"
#include "engine/query/wait_rules.h"

/* The first two members are the key. */
struct thread_time {
    uint64_t tid;
    uint64_t other; /* a slice's start, or a waker */
    uint64_t time;
};

enum { THREAD_TIME_KEY_SIZE = offsetof(struct thread_time, time) };

/* All is found out when it is first needed. */
struct waits {
    const struct field *reason, *object, *waker, *waker_tid, *woken_tid;
    struct wait_rules rules;
    struct table awaited; /* by thread and slice: the longest that another stalled on it */
    struct table idling;  /* the same for its idle waiting; thread 0 says that the slice is done */
    GHashTable *followed; /* of tids; or NULL */
    GHashTable *holders;  /* by the tid of each thread that is stuck; or NULL */
    GHashTable *selected; /* of what wait_id() gives; or NULL */
};

enum word { WORD_NONE, WORD_LOCK, WORD_SLEEP, WORD_IDLE, WORDS };
static struct text *words[WORDS];

static void make_words(void)
{
    static const char *const spellings[WORDS] = {"-", "lock", "sleep", "idle"};
    for (enum word word = 0; word < WORDS; word++)
        words[word] = text_new(spellings[word]);
}

static struct value value_of_text(struct text *text)
{
    return (struct value){.id = text->id, .text = text};
}

static const struct field *field_named(const struct source *source, const char *name)
{
    const struct field *field = NULL;
    for (size_t event = 0; !field && event < source->event_count; event++)
        if (source->events[event].detail == DETAIL_STATE || kind_is_wakeups(&source->events[event]))
            field = source_derived_field(source, event, name);
    return field;
}

void waits_open(struct selection *selection)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_words);
    const struct source *source = selection->profile->source;
    struct waits *waits = selection->waits = g_new(struct waits, 1);
    *waits = (struct waits){.reason = field_named(source, "reason"),
                            .object = field_named(source, "object"),
                            .waker = field_named(source, "waker"),
                            .waker_tid = field_named(source, "waker_tid"),
                            .woken_tid = field_named(source, "woken_tid")};
    table_init(&waits->awaited, THREAD_TIME_KEY_SIZE, sizeof(struct thread_time));
    table_init(&waits->idling, THREAD_TIME_KEY_SIZE, sizeof(struct thread_time));
}

void waits_close(struct selection *selection)
{
    struct waits *waits = selection->waits;
    wait_rules_destroy(&waits->rules);
    table_destroy(&waits->awaited);
    table_destroy(&waits->idling);
    g_clear_pointer(&waits->followed, g_hash_table_unref);
    g_clear_pointer(&waits->holders, g_hash_table_unref);
    g_clear_pointer(&waits->selected, g_hash_table_unref);
    g_clear_pointer(&selection->waits, g_free);
}

static struct value recorded(const struct selection *selection, const struct field *field,
                             const struct cell *cell)
{
    struct value value = field ? field_value(selection->profile, field, cell) : (struct value){0};
    value.text = value.text ?: words[WORD_NONE];
    return value;
}

static const struct event_kind *kind_of(const struct selection *selection, const struct cell *cell)
{
    return &selection->profile->source->events[cell->event];
}

static bool is_blocked(const struct selection *selection, const struct cell *cell)
{
    return kind_of(selection, cell)->detail == DETAIL_STATE && cell_state(cell) == STATE_BLOCKED;
}

/* A wait for the disk, memory or a lock of the kernel, which has no object, is that anywhere. */
static bool is_certain(const struct selection *selection, const struct cell *cell)
{
    const char *reason = recorded(selection, selection->waits->reason, cell).text->chars;
    if (g_str_equal(reason, reason_name(REASON_LOCK)))
        return recorded(selection, selection->waits->object, cell).text->id == words[WORD_NONE]->id;
    return g_str_equal(reason, reason_name(REASON_DISK)) ||
           g_str_equal(reason, reason_name(REASON_MEMORY));
}

static struct wait_verdict verdict_of(const struct selection *selection, const struct cell *cell)
{
    if (!is_blocked(selection, cell))
        return (struct wait_verdict){0};
    struct wait_verdict verdict =
        wait_rules_judge(&selection->waits->rules, &selection->profile->stacks,
                         (struct callchain){cell->frame, cell->callers});
    return verdict.sort && is_certain(selection, cell) ? (struct wait_verdict){0} : verdict;
}

struct value waits_reason_of(const struct selection *selection,
                             const struct resolved_cell *resolved)
{
    enum wait_sort sort = verdict_of(selection, resolved->cell).sort;
    if (sort == WAIT_LOCK || sort == WAIT_SLEEP)
        return value_of_text(words[sort == WAIT_LOCK ? WORD_LOCK : WORD_SLEEP]);
    return recorded(selection, selection->waits->reason, resolved->cell);
}

struct value waits_object_of(const struct selection *selection,
                             const struct resolved_cell *resolved)
{
    struct wait_verdict verdict = verdict_of(selection, resolved->cell);
    if (verdict.object || verdict.sort == WAIT_SLEEP)
        return value_of_text(verdict.object ?: words[WORD_NONE]);
    return recorded(selection, selection->waits->object, resolved->cell);
}

static bool looks_idle(const struct selection *selection, const struct cell *cell)
{
    enum wait_sort sort = verdict_of(selection, cell).sort;
    return sort ? sort == WAIT_IDLE : is_blocked(selection, cell) && cell_is_idle(cell);
}

static uint64_t tid_of_cell(const struct selection *selection, const struct cell *cell)
{
    return (uint64_t)tasks_at(&selection->profile->tasks, cell->task)->tid;
}

static uint64_t *time_in(struct table *table, uint64_t tid, uint64_t other)
{
    struct thread_time key = {.tid = tid, .other = other};
    return &((struct thread_time *)table_entry(table, &key, THREAD_TIME_KEY_SIZE))->time;
}

/* Several questions can watch one thread at once, so each event is measured by itself. */
static uint64_t slice_id(const struct slice *slice, const struct cell *cell)
{
    return hash_pair(slice->start, cell->event);
}

static void measure_slice(const struct selection *selection, const struct slice *slice,
                          const struct cell *like)
{
    struct waits *waits = selection->waits;
    struct table stalls;
    table_init(&stalls, THREAD_TIME_KEY_SIZE, sizeof(struct thread_time));
    for (const struct cell *cell = slice->cells; cell < slice->cells + slice->cell_count; cell++) {
        if (cell->event != like->event || !is_blocked(selection, cell))
            continue;
        uint64_t tid = tid_of_cell(selection, cell);
        int64_t waker = recorded(selection, waits->waker_tid, cell).number;
        if (looks_idle(selection, cell)) {
            *time_in(&waits->idling, tid, slice_id(slice, like)) += cell->weight;
        } else if (waker > 0) {
            uint64_t stalled = *time_in(&stalls, tid, (uint64_t)waker) += cell->weight;
            uint64_t *longest = time_in(&waits->awaited, (uint64_t)waker, slice_id(slice, like));
            *longest = MAX(*longest, stalled);
        }
    }
    table_destroy(&stalls);
    *time_in(&waits->idling, 0, slice_id(slice, like)) = 1;
}

/*
 * Cells do not say when in their slice a wait was. But if a thread's idling and another's stall on
 * it come to more than the slice, the two must have overlapped.
 */
static bool is_awaited(const struct selection *selection, const struct resolved_cell *resolved)
{
    enum { MARGIN_PARTS = 20 };
    struct waits *waits = selection->waits;
    const struct slice *slice = resolved->slice;
    uint64_t id = slice_id(slice, resolved->cell), tid = (uint64_t)resolved->task->tid;
    if (!*time_in(&waits->idling, 0, id))
        measure_slice(selection, slice, resolved->cell);
    uint64_t length = slice->end - slice->start, awaited = *time_in(&waits->awaited, tid, id);
    return awaited && awaited + *time_in(&waits->idling, tid, id) > length + length / MARGIN_PARTS;
}

bool waits_is_idle(const struct selection *selection, const struct resolved_cell *resolved)
{
    return looks_idle(selection, resolved->cell) &&
           !(resolved->slice && is_awaited(selection, resolved));
}

/* The thread that holds the lock, if the cell is one wait for it that fills the slice; or 0. */
static size_t stuck_on(const struct selection *selection, const struct slice *slice,
                       const struct cell *cell)
{
    uint64_t length = slice->end - slice->start;
    if (!is_blocked(selection, cell) || cell_samples(cell) > 1 ||
        cell->weight < length - length / 100 ||
        waits_reason_of(selection, &(struct resolved_cell){.cell = cell}).text->id !=
            words[WORD_LOCK]->id)
        return 0;
    return (size_t)MAX(recorded(selection, selection->waits->waker_tid, cell).number, 0);
}

bool waits_is_deadlocked(const struct selection *selection, const struct resolved_cell *resolved)
{
    struct waits *waits = selection->waits;
    const struct slice *slice = resolved->slice;
    if (slice + 1 != selection->end || !stuck_on(selection, slice, resolved->cell))
        return false;
    if (!waits->holders) {
        waits->holders = g_hash_table_new(NULL, NULL);
        for (const struct cell *cell = slice->cells; cell < slice->cells + slice->cell_count;
             cell++)
            if (stuck_on(selection, slice, cell))
                g_hash_table_insert(waits->holders, GSIZE_TO_POINTER(tid_of_cell(selection, cell)),
                                    GSIZE_TO_POINTER(stuck_on(selection, slice, cell)));
    }
    void *first = GSIZE_TO_POINTER(tid_of_cell(selection, resolved->cell)), *thread = first;
    for (size_t steps = g_hash_table_size(waits->holders); steps && thread; steps--) {
        thread = g_hash_table_lookup(waits->holders, thread);
        if (thread == first)
            return true;
    }
    return false;
}

bool waits_follow_thread(const struct selection *selection, int64_t tid)
{
    struct waits *waits = selection->waits;
    if (!waits->followed) {
        waits->followed = g_hash_table_new(NULL, NULL);
        for (const struct slice *slice = selection->first; slice < selection->end; slice++)
            for (size_t i = 0; i < slice->cell_count; i++)
                if (kind_of(selection, &slice->cells[i])->detail == DETAIL_STATE ||
                    kind_of(selection, &slice->cells[i])->tracks_time)
                    g_hash_table_add(waits->followed,
                                     GSIZE_TO_POINTER(tid_of_cell(selection, &slice->cells[i])));
    }
    return g_hash_table_contains(waits->followed, GSIZE_TO_POINTER(tid));
}

/* What a wait and the wake-up that ended it have in common. */
static void *wait_id(const struct selection *selection, const struct cell *cell, uint64_t waiter,
                     uint64_t waker)
{
    uint64_t what = hash_pair(recorded(selection, selection->waits->reason, cell).id,
                              recorded(selection, selection->waits->object, cell).id);
    return GSIZE_TO_POINTER(hash_pair(hash_pair(what, waiter), waker));
}

static void find_selected(const struct selection *selection)
{
    struct query query = *selection->query;
    query.filter_count = query.wait_filter_count;
    query.wait_filter_count = 0;
    query.waits_at_callers = true;
    struct selection of_waits = *selection;
    of_waits.query = &query;
    of_waits.uses_digests = false;
    selection->waits->selected = g_hash_table_new(NULL, NULL);
    FOR_EACH_SELECTED (resolved, &of_waits) {
        if (!is_blocked(selection, resolved.cell))
            continue;
        uint64_t waker = recorded(selection, selection->waits->waker_tid, resolved.cell).id;
        g_hash_table_add(selection->waits->selected,
                         wait_id(selection, resolved.cell, (uint64_t)resolved.task->tid, waker));
    }
}

bool waits_ended_selected(const struct selection *selection, const struct resolved_cell *resolved)
{
    struct value woken = recorded(selection, selection->waits->woken_tid, resolved->cell);
    if (woken.number <= 0)
        return false;
    if (!selection->waits->selected)
        find_selected(selection);
    return g_hash_table_contains(
        selection->waits->selected,
        wait_id(selection, resolved->cell, woken.id, (uint64_t)resolved->task->tid));
}

static struct value thread_of(const struct selection *selection G_GNUC_UNUSED,
                              const struct resolved_cell *resolved)
{
    const struct task *task = resolved->task;
    return (struct value){.id = (uint64_t)task->tid, .number = task->tid, .text = task->name};
}

/* What is no thread, such as [timer], goes by its name. */
static struct value waker_of(const struct selection *selection,
                             const struct resolved_cell *resolved)
{
    struct value waker = recorded(selection, selection->waits->waker, resolved->cell);
    waker.number = MAX(recorded(selection, selection->waits->waker_tid, resolved->cell).number, 0);
    waker.id = waker.number ? (uint64_t)waker.number : waker.text->id;
    return waker;
}

static struct value without_number(struct value thread)
{
    thread.id = XXH3_64bits(thread.text->chars, pool_name_length(thread.text->chars));
    thread.number = 0;
    return thread;
}

static struct value pool_of(const struct selection *selection, const struct resolved_cell *resolved)
{
    return without_number(thread_of(selection, resolved));
}

static struct value waking_pool_of(const struct selection *selection,
                                   const struct resolved_cell *resolved)
{
    struct value waker = without_number(waker_of(selection, resolved));
    /* Any thread can run instead, so a row for each would bury the rest. */
    if (kind_of(selection, resolved->cell)->detail == DETAIL_STATE &&
        cell_state(resolved->cell) == STATE_PREEMPTED)
        waker.id = 0;
    return waker;
}

static struct value idleness_of(const struct selection *selection,
                                const struct resolved_cell *resolved)
{
    bool is_idle = waits_is_idle(selection, resolved);
    return (struct value){
        .id = is_idle, .number = is_idle, .text = words[is_idle ? WORD_IDLE : WORD_NONE]};
}

const struct key wait_keys[WAIT_KEYS] = {
    [WAIT_KEY_THREAD] = {.name = "thread", .title = "Thread", .of_wait = thread_of},
    [WAIT_KEY_REASON] = {.name = "reason", .title = "Reason", .of_wait = waits_reason_of},
    [WAIT_KEY_OBJECT] = {.name = "object", .title = "Object", .of_wait = waits_object_of},
    [WAIT_KEY_WAKER] = {.name = "waker", .title = "Waker", .of_wait = waker_of},
    [WAIT_KEY_IDLE] = {.name = "idle", .title = "Idle", .of_wait = idleness_of},
    [WAIT_KEY_POOL] = {.name = "thread", .title = "Thread", .of_wait = pool_of},
    [WAIT_KEY_WAKING_POOL] = {.name = "waker", .title = "Waker", .of_wait = waking_pool_of},
};
