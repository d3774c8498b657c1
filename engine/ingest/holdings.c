#include "engine/ingest/holdings.h"

#include "engine/ingest/ingest.h"
#include "symbols/partition.h"

/* A command's last process is followed at once by the end of the run, and then counts as it was. */
#define EXIT_PATIENCE (250 * MILLISECOND)

static unsigned hash_piece(const void *piece)
{
    return (unsigned)hash_words(piece, sizeof(uint64_t));
}

static void free_holder(struct holdings *holdings, struct holder *holder)
{
    holdings->count -= g_hash_table_size(holder->pieces);
    holdings->latest = NULL;
    g_hash_table_unref(holder->pieces);
    if (holder->own)
        holdings->rules->free_own(holder->own);
    g_free(holder);
}

static void drop_holder(struct holdings *holdings, struct holder *holder)
{
    FOR_EACH_IN (struct piece, piece, holder->pieces)
        holdings_touch(holdings, piece->born);
    free_holder(holdings, holder);
}

void holdings_destroy(struct holdings *holdings)
{
    if (!holdings->holders)
        return;
    FOR_EACH_IN (struct holder, holder, holdings->holders)
        free_holder(holdings, holder);
    assert(!holdings->count);
    g_hash_table_unref(holdings->holders);
    *holdings = (struct holdings){0};
}

void holdings_follow(struct holdings *holdings, const struct holding_rules *rules,
                     struct ingest *ingest, unsigned event)
{
    if (holdings->holders && holdings->event == event)
        return;
    holdings_destroy(holdings);
    *holdings = (struct holdings){.rules = rules,
                                  .ingest = ingest,
                                  .event = event,
                                  .holders = g_hash_table_new(NULL, NULL),
                                  .stale_from = 0};
}

struct holder *holdings_find_holder(const struct holdings *holdings, int32_t pid)
{
    if (holdings->latest && holdings->latest->pid == pid)
        return holdings->latest;
    return holdings->holders ? g_hash_table_lookup(holdings->holders, GINT_TO_POINTER(pid)) : NULL;
}

struct holder *holdings_holder(struct holdings *holdings, const struct process *process)
{
    struct holder *holder = holdings_find_holder(holdings, process->pid);
    if (holder && holder->serial == process->serial)
        return holdings->latest = holder;
    if (holder)
        drop_holder(holdings, holder);
    holder = g_new(struct holder, 1);
    *holder =
        (struct holder){.pid = process->pid,
                        .serial = process->serial,
                        .pieces = g_hash_table_new_full(hash_piece, g_int64_equal, g_free, NULL)};
    g_hash_table_insert(holdings->holders, GINT_TO_POINTER(holder->pid), holder);
    return holdings->latest = holder;
}

struct piece *holder_find(const struct holder *holder, uint64_t address)
{
    return g_hash_table_lookup(holder->pieces, &address);
}

void holdings_touch(struct holdings *holdings, uint64_t time)
{
    holdings->stale_from = MIN(holdings->stale_from, time);
}

void holdings_remove(struct holdings *holdings, struct holder *holder, struct piece *piece)
{
    holdings_touch(holdings, piece->born);
    holdings->count--;
    g_hash_table_remove(holder->pieces, piece);
}

/* A piece is kept with a chance in proportion to its bytes, so every sum is right on average. */
static bool survives(const struct holdings *holdings, struct piece *piece)
{
    uint64_t least = holdings->least_bytes, bytes = piece->cell.weight;
    if (bytes >= least)
        return true;
    uint64_t chance = hash_pair(hash_pair(piece->address, piece->born), least);
    if (chance % least >= bytes)
        return false;
    piece->cell.count = (piece->cell.count * least + chance / least % bytes) / bytes;
    piece->cell.weight = least;
    return true;
}

static void thin(struct holdings *holdings)
{
    while (holdings->count > holdings->rules->most_pieces / 4 * 3 &&
           holdings->least_bytes < FOREVER) {
        holdings->least_bytes = MAX(2 * holdings->least_bytes, 16);
        FOR_EACH_IN (struct holder, holder, holdings->holders) {
            FOR_EACH_IN (struct piece, piece, holder->pieces) {
                holdings_touch(holdings, piece->born);
                if (survives(holdings, piece))
                    continue;
                holdings->count--;
                g_hash_table_iter_remove(&piece_iterator);
            }
        }
    }
}

void holdings_add(struct holdings *holdings, struct holder *holder, struct piece piece)
{
    struct piece *earlier = holder_find(holder, piece.address);
    if (earlier)
        holdings_remove(holdings, holder, earlier);
    if (!survives(holdings, &piece))
        return;
    holdings_touch(holdings, piece.born);
    g_hash_table_add(holder->pieces, g_memdup2(&piece, sizeof piece));
    if (++holdings->count >= holdings->rules->most_pieces)
        thin(holdings);
}

void holdings_clear(struct holdings *holdings)
{
    if (!holdings->holders)
        return;
    FOR_EACH_IN (struct holder, holder, holdings->holders)
        drop_holder(holdings, holder);
    g_hash_table_remove_all(holdings->holders);
    holdings->least_bytes = 0;
}

void holdings_hear(struct holdings *holdings, const struct record *record)
{
    if (!holdings->holders)
        return;
    const struct profile *profile = &holdings->ingest->profile;
    if (record->type == RECORD_TOPIC) {
        const struct count_record *change = (const void *)record;
        holdings->has_stopped |=
            !change->starts && change->event == profile->source->events[holdings->event].topic;
        return;
    }
    struct holder *holder = holdings_find_holder(holdings, record->pid);
    const struct process *process = tasks_find_process(&profile->tasks, record->pid);
    if (holder && !holder->exited && (!process || !process->running_threads))
        holder->exited = record->time;
}

static bool has_running_threads(const struct tasks *tasks)
{
    return g_hash_table_size(tasks->threads) > tasks->exited.length;
}

/* What a process held is given back when it ends, unless it was all that there was to see. */
static bool has_given_back(const struct holdings *holdings, const struct holder *holder,
                           uint64_t time)
{
    const struct profile *profile = &holdings->ingest->profile;
    if (!holder->exited)
        return !tasks_process_lives(&profile->tasks, holder->pid, holder->serial);
    if (profile->source->events[holdings->event].topic)
        return false;
    return profile->source->is_whole_machine ||
           (time > holder->exited + EXIT_PATIENCE && has_running_threads(&profile->tasks));
}

static void drop_ended_holders(struct holdings *holdings, uint64_t time)
{
    FOR_EACH_IN (struct holder, holder, holdings->holders) {
        if (has_given_back(holdings, holder, time)) {
            drop_holder(holdings, holder);
            g_hash_table_iter_remove(&holder_iterator);
        }
    }
}

/* The index of the slice that holds the time, which may be that after the sealed ones. */
static size_t slice_of(const struct profile *profile, uint64_t time)
{
    const struct store *store = &profile->store;
    uint64_t elapsed = clock_span(profile->cadence.start, time);
    return PARTITION_POINT(i, store->slices->len, store_slice(store, i)->end <= elapsed);
}

/* The slice and the cell's key are the key. */
struct slice_sum {
    uint64_t slice;
    struct cell cell;
};

enum { SLICE_SUM_KEY_SIZE = offsetof(struct slice_sum, cell) + CELL_KEY_SIZE };

static void sum_pieces(const struct holdings *holdings, size_t first_slice, struct table *sums)
{
    const struct profile *profile = &holdings->ingest->profile;
    const struct store *store = &profile->store;
    uint64_t from =
        first_slice ? profile->cadence.start + store_slice(store, first_slice - 1)->end : 0;
    FOR_EACH_IN (struct holder, holder, holdings->holders) {
        FOR_EACH_IN (struct piece, piece, holder->pieces) {
            uint64_t bytes =
                holdings->rules->weigh ? holdings->rules->weigh(holder, piece) : piece->cell.weight;
            if (piece->born < from || (!bytes && piece->cell.weight))
                continue;
            struct slice_sum key = {slice_of(profile, piece->born), piece->cell};
            struct slice_sum *sum = table_entry(sums, &key, SLICE_SUM_KEY_SIZE);
            sum->cell.count += piece->cell.count;
            sum->cell.weight = saturating_add(sum->cell.weight, bytes);
        }
    }
}

static int by_slice(const void *a, const void *b)
{
    return COMPARE(((const struct slice_sum *)a)->slice, ((const struct slice_sum *)b)->slice);
}

static void write_slices(const struct holdings *holdings, size_t first_slice)
{
    struct store *store = &holdings->ingest->profile.store;
    struct table table;
    table_init(&table, SLICE_SUM_KEY_SIZE, sizeof(struct slice_sum));
    sum_pieces(holdings, first_slice, &table);
    size_t count = table.count, next = 0;
    g_autofree struct slice_sum *sums = table_into_array(&table);
    if (count)
        qsort(sums, count, sizeof *sums, by_slice);
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    for (size_t slice = first_slice; slice < store->slices->len; slice++) {
        g_array_set_size(cells, 0);
        for (; next < count && sums[next].slice == slice; next++)
            g_array_append_val(cells, sums[next].cell);
        store_replace_event(store, store_slice(store, slice), holdings->event,
                            (const void *)cells->data, cells->len);
    }
    for (; next < count; next++)
        cells_add(&store->cells, sums[next].cell, sums[next].cell.count, sums[next].cell.weight);
}

void holdings_publish(struct holdings *holdings, uint64_t time)
{
    if (!holdings->holders)
        return;
    struct profile *profile = &holdings->ingest->profile;
    assert(!profile->store.holds_back);
    drop_ended_holders(holdings, time);
    if (holdings->stale_from != FOREVER)
        write_slices(holdings, slice_of(profile, holdings->stale_from));
    holdings->stale_from = FOREVER;
    if (holdings->count < holdings->rules->most_pieces / 8)
        holdings->least_bytes /= 2;
    if (holdings->has_stopped)
        holdings_destroy(holdings);
}

void holdings_visit_cells(struct holdings *holdings, cell_visitor *visit, void *context)
{
    if (!holdings->holders)
        return;
    FOR_EACH_IN (struct holder, holder, holdings->holders) {
        FOR_EACH_IN (struct piece, piece, holder->pieces)
            visit(context, &piece->cell);
    }
}
