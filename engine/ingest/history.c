#include "engine/ingest/history.h"

#include <malloc.h>
#include <math.h>

#include "engine/ingest/ingest.h"
#include "engine/ingest/pruning.h"
#include "engine/ingest/sweep.h"
#include "engine/store/footprint.h"
#include "engine/store/thinning.h"

#define RECENT_PAST (60 * SECOND)
#define HEAP_TRIM_INTERVAL (30 * SECOND)
#define DETAILS_SWEEP_INTERVAL (30 * SECOND)
#define NAMES_PATIENCE (2 * SECOND)

/* These are beyond the budget, and part of the constant that the manual states. */
#define SLICES_ALLOWANCE ((size_t)2 << 20) /* for slices that are as thin as they get */
#define TABLES_ALLOWANCE ((size_t)1 << 20)
#define TEXTS_ALLOWANCE ((size_t)4 << 20) /* for the values of fields */
#define SMALLEST_OPEN_SLICE ((size_t)1 << 20)

#define FIRST_SWEEP ((size_t)4 << 20)

/* Modules and details are swept by their number. */
enum { FIRST_SWEEP_OF_OTHERS = 64 * 1024, MODULE_WEIGHT = 16 };

/* How many slices there may be beyond the recent ones. */
enum {
    WITHOUT_HISTORY = 12,
    WHEN_FULL = 96,
    AT_MOST = 1024,
    MOST_RECENT = 4096,
    FEWEST_CELLS = 64
};

static bool is_pinned(const struct retention *retention, uint64_t time)
{
    for (size_t i = 0; i < retention->holds->len; i++) {
        const struct hold *hold = retention->holds->pdata[i];
        for (size_t pin = 0; pin < PINS; pin++)
            if (hold->pins[pin] == time)
                return true;
    }
    return false;
}

void history_each_event_ring(struct ingest *ingest,
                             void (*visit)(void *context, struct event_ring *ring), void *context)
{
    visit(context, ingest->profile.events);
    for (size_t i = 0; i < ingest->retention.holds->len; i++)
        visit(context, ((struct hold *)ingest->retention.holds->pdata[i])->events);
}

/* How much is lost by a merge: its length for its age. Keeping that even makes slices grow
 * geometrically into the past, and each cell takes part in few merges. */
static double cost_of_merge(const struct store *store, size_t index,
                            const struct retention *retention, uint64_t recent)
{
    const struct slice *first = store_slice(store, index), *second = first + 1;
    if (is_pinned(retention, first->end))
        return INFINITY;
    uint64_t now = store->open.start;
    double cost = (double)(second->end - first->start) / (double)(now - first->start);
    return now - first->end <= recent ? 1 + cost : cost;
}

static size_t count_old(const struct store *store, uint64_t recent)
{
    size_t count = store->slices->len;
    while (count && store->open.start - store_slice(store, count - 1)->start <= recent)
        count--;
    return count;
}

/* Returns the index of the merged slice. */
static size_t merge_cheapest(struct store *store, const struct retention *retention,
                             uint64_t recent)
{
    size_t cheapest = 0;
    double least = INFINITY;
    for (size_t i = 0; i + 1 < store->slices->len; i++) {
        double cost = cost_of_merge(store, i, retention, recent);
        if (cost < least) {
            least = cost;
            cheapest = i;
        }
    }
    store_merge(store, cheapest);
    return cheapest;
}

static bool keeps_history(const struct profile *profile)
{
    return profile->budget && !profile->store.holds_back;
}

/* The age up to which slices stay apart. */
static uint64_t recent_span(const struct ingest *ingest)
{
    const struct profile *profile = &ingest->profile;
    const struct retention *retention = &ingest->retention;
    uint64_t recent = MAX(retention->recent, keeps_history(profile) ? RECENT_PAST : 0);
    if (retention->keeps_unreported)
        return MAX(recent, clock_span(retention->unreported, profile_now(profile)));
    return recent;
}

static void merge_old_slices(struct ingest *ingest, size_t room)
{
    struct profile *profile = &ingest->profile;
    struct store *store = &profile->store;
    const struct retention *retention = &ingest->retention;
    uint64_t recent = recent_span(ingest);
    size_t most_old = !keeps_history(profile) ? WITHOUT_HISTORY
                      : store->bytes > room   ? WHEN_FULL
                                              : AT_MOST;
    size_t most = retention->keeps_unreported ? SIZE_MAX : most_old + MOST_RECENT;
    while (count_old(store, recent) > most_old || store->slices->len > most)
        merge_cheapest(store, retention, recent);
}

/* What the tables leave, even when they have grown up to the next sweep. */
static size_t room_for_cells(const struct profile *profile)
{
    size_t limit = footprint_limit(profile);
    size_t tables = MAX(profile->store.history.sweep_at, TABLES_ALLOWANCE) - TABLES_ALLOWANCE;
    return limit - MIN(tables, limit / 4 * 3);
}

/* What the open slice and the digests leave of that. */
static size_t room_for_slices(const struct profile *profile)
{
    const struct store *store = &profile->store;
    size_t room = room_for_cells(profile), taken = store->cells.table.count;
    /* The open slice's table keeps the size that it had for the last one. */
    if (store->slices->len)
        taken = MAX(taken, store_slice(store, store->slices->len - 1)->cell_count);
    taken *= BYTES_PER_OPEN_CELL;
    for (size_t i = 0; i < store->slices->len; i++) {
        const struct digest *digest = &store_slice(store, i)->digest;
        taken += digest->cells ? digest->count * sizeof *digest->cells : 0;
    }
    return room - MIN(taken, room / 4 * 3);
}

/* Thinning goes by names. A file's time races ahead of them, and nothing is lost by waiting. */
static void await_names(struct ingest *ingest)
{
    struct loader *loader = &ingest->loader;
    loader_request(loader, true);
    uint64_t deadline = ingest->profile.source->is_recorded ? clock_now() + NAMES_PATIENCE : 0;
    while (loader->load_jobs && jobs_finish_next(&loader->done, deadline)) {
    }
}

/* Half of the room is shared evenly among all slices. The youngest keep their detail in the rest.
 */
static void thin_slices(struct ingest *ingest, size_t room)
{
    struct profile *profile = &ingest->profile;
    struct store *store = &profile->store;
    if (store->bytes <= room || !store->slices->len)
        return;
    await_names(ingest);
    size_t share = MAX(room / 2 / sizeof(struct cell) / store->slices->len, FEWEST_CELLS);
    for (size_t i = 0; store->bytes > room && i + 1 < store->slices->len; i++)
        if (store_slice(store, i)->cell_count > share + share / 4)
            thin_slice(profile, store_slice(store, i), share);
    /* With very many slices, or very many CPUs, even that is not enough. */
    while (store->bytes > room + MAX(room, SLICES_ALLOWANCE) / 2 &&
           store->slices->len > WITHOUT_HISTORY) {
        size_t merged = merge_cheapest(store, &ingest->retention, recent_span(ingest));
        thin_slice(profile, store_slice(store, merged), share);
    }
}

static size_t count_others(const struct profile *profile)
{
    return profile->details.table.count + (size_t)profile->modules.table.count * MODULE_WEIGHT;
}

static size_t most_open_cells(const struct profile *profile)
{
    size_t room = room_for_cells(profile);
    if (!profile->store.holds_back)
        return MAX(room / 2, SMALLEST_OPEN_SLICE) / BYTES_PER_OPEN_CELL;
    /* These are all the cells of a report, and each can be a row of it. */
    return MIN(MAX(room, SMALLEST_OPEN_SLICE) / BYTES_PER_OPEN_CELL,
               footprint_answer_limit(profile) / BYTES_PER_ROW);
}

/* Sets the sizes at which history_check() has work to do. */
static void plan_next_check(struct profile *profile)
{
    struct history_state *history = &profile->store.history;
    size_t tables = footprint_of_tables(profile), limit = footprint_table_limit(profile);
    size_t growth = MAX(tables / 2, MIN(FIRST_SWEEP, limit / 4));
    /* What live threads need cannot be pruned, and sweeping it over and over would not help. */
    history->sweep_at = MAX(MIN(tables + growth, limit), tables + tables / 8);
    history->others_left = count_others(profile);
    history->swept_at = profile_now(profile);
    profile->details.most_text_bytes = MAX(footprint_limit(profile) / 8, TEXTS_ALLOWANCE);
    history->most_open_cells = most_open_cells(profile);
}

/* Slices and tables that shrink leave holes in the heap, which are memory until handed back. */
static void trim_heap(struct profile *profile)
{
    profile->store.history.untrimmed_bytes = 0;
    profile->store.history.trimmed_at = profile_now(profile);
    malloc_trim(0);
}

void history_sweep(struct ingest *ingest)
{
    struct profile *profile = &ingest->profile;
    static const enum thinning_step steps[] = {FORGET_CALLERS, FORGET_PROCESS, FORGET_FUNCTION};
    size_t limit = footprint_table_limit(profile);
    /* A log has every sample as it was, and is emptied by its reader. */
    bool may_prune = !profile->log;
    store_pause(&profile->store);
    sweep(ingest);
    for (size_t i = 0; may_prune && i < G_N_ELEMENTS(steps); i++) {
        if (footprint_of_tables(profile) <= limit / 4 * 3)
            break;
        await_names(ingest);
        prune(ingest, limit / 2, steps[i]);
        sweep(ingest);
        trim_heap(profile);
    }
    store_resume(&profile->store);
    plan_next_check(profile);
}

static void thin_open_slice(struct ingest *ingest)
{
    struct profile *profile = &ingest->profile;
    struct store *store = &profile->store;
    struct history_state *history = &profile->store.history;
    await_names(ingest);
    store_pause(store);
    thin_slice(profile, &store->open, history->most_open_cells / 2);
    store_resume(store);
    /* Events and latencies stay apart, which can take more cells than that. */
    history->most_open_cells =
        MAX(history->most_open_cells, (size_t)store->cells.table.count / 2 * 3);
    trim_heap(profile);
}

void history_check(struct ingest *ingest)
{
    struct profile *profile = &ingest->profile;
    tasks_forget_unnamed(&profile->tasks);
    if (footprint_of_tables(profile) > profile->store.history.sweep_at) {
        history_sweep(ingest);
        thin_slices(ingest, room_for_slices(profile));
    }
    if (profile->store.cells.table.count > profile->store.history.most_open_cells && !profile->log)
        thin_open_slice(ingest);
}

void history_check_file(struct ingest *ingest)
{
    struct profile *profile = &ingest->profile;
    struct store *store = &profile->store;
    if (!profile->budget)
        return;
    if (store->history.checked_until < profile_now(profile)) {
        store->history.checked_until = profile_now(profile);
        thin_slices(ingest, room_for_slices(profile));
    }
    history_check(ingest);
}

void history_trim(struct ingest *ingest)
{
    struct profile *profile = &ingest->profile;
    struct store *store = &profile->store;
    struct history_state *history = &profile->store.history;
    history->untrimmed_bytes +=
        store_slice(store, store->slices->len - 1)->cell_count * sizeof(struct cell);
    if (ingest->retention.most_cells)
        thin_slice(profile, store_slice(store, store->slices->len - 1),
                   ingest->retention.most_cells);
    if (ingest->retention.forgets_reported)
        store_forget(store, ingest->retention.unreported, profile->source->events);
    size_t room = room_for_slices(profile);
    merge_old_slices(ingest, room);
    thin_slices(ingest, room);
    /* Wakers and peers come and go, and the table of details cannot grow to make its sweep due. */
    bool wants_details =
        (profile->details.table.count > MAX_DETAILS / 2 || details_run_low(&profile->details)) &&
        profile_now(profile) > history->swept_at + DETAILS_SWEEP_INTERVAL;
    if (wants_details ||
        count_others(profile) > FIRST_SWEEP_OF_OTHERS + history->others_left * 3 / 2)
        history_sweep(ingest);
    /* What is still in use after that must give way, or no new object would have a name. */
    if (wants_details && details_run_low(&profile->details) && !store->holds_back &&
        !profile->log) {
        thin_details(profile, profile->details.table.count / 4);
        history_sweep(ingest);
    }
    history_check(ingest);
    /* What is handed back must be faulted in again, which a busy machine would do every second. */
    bool is_recent = profile_now(profile) < history->trimmed_at + HEAP_TRIM_INTERVAL;
    if (history->untrimmed_bytes > footprint_limit(profile) / (is_recent ? 1 : 16))
        trim_heap(profile);
}
