#include "engine/store/store.h"

#include "engine/model/kinds.h"

void slice_drop_digest(struct slice *slice)
{
    g_free(slice->digest.cells);
    slice->digest = (struct digest){0};
}

void slice_clear(void *slice)
{
    g_free(((struct slice *)slice)->cells);
    g_free(((struct slice *)slice)->loads);
    slice_drop_digest(slice);
}

void store_init(struct store *store)
{
    *store = (struct store){.slices = g_array_new(FALSE, FALSE, sizeof(struct slice))};
    g_array_set_clear_func(store->slices, slice_clear);

    cells_init(&store->cells);
}

void store_destroy(struct store *store)
{
    g_array_unref(store->slices);
    slice_clear(&store->open);
    cells_destroy(&store->cells);
}

static void grow_loads(struct load **loads, size_t *count, size_t wanted)
{
    if (wanted <= *count)
        return;
    *loads = g_renew(struct load, *loads, wanted);
    memset(*loads + *count, 0, (wanted - *count) * sizeof **loads);
    *count = wanted;
}

void loads_add(struct load **sums, size_t *sum_count, const struct load *loads, size_t count)
{
    grow_loads(sums, sum_count, count);
    for (size_t cpu = 0; cpu < count; cpu++)
        load_add(*sums + cpu, loads + cpu);
}

void store_add_load(struct store *store, size_t cpu, const struct load *load)
{
    grow_loads(&store->open.loads, &store->open.load_count, cpu + 1);
    load_add(&store->open.loads[cpu], load);
}

static size_t slice_bytes(const struct slice *slice)
{
    return sizeof *slice + slice->cell_count * sizeof *slice->cells +
           slice->load_count * sizeof *slice->loads;
}

void store_seal(struct store *store, uint64_t end)
{
    assert(!store->open.cells);
    struct slice next = {.start = end};
    store->open.end = end;
    if (store->holds_back) {
        next.tallies[TALLY_THINNED] = store->open.tallies[TALLY_THINNED];
        store->open.tallies[TALLY_THINNED] = 0;
    } else {
        store->open.cells = cells_take(&store->cells, &store->open.cell_count);
    }
    store->bytes += slice_bytes(&store->open);
    g_array_append_val(store->slices, store->open);
    store->open = next;
}

void store_release(struct store *store)
{
    if (!store->holds_back)
        return;
    assert(store->slices->len > 0);
    struct slice *last = store_slice(store, store->slices->len - 1);
    assert(!last->cells);
    store->holds_back = false;
    last->cells = cells_finish(&store->cells, &last->cell_count);
    last->tallies[TALLY_THINNED] = store->open.tallies[TALLY_THINNED];
    store->bytes += last->cell_count * sizeof *last->cells;
}

void store_pause(struct store *store)
{
    assert(!store->open.cells);
    if (cells_are_empty(&store->cells))
        return;
    store->open.cells = cells_finish(&store->cells, &store->open.cell_count);
    store->bytes += store->open.cell_count * sizeof(struct cell);
}

void store_resume(struct store *store)
{
    if (!store->open.cells)
        return;
    store->bytes -= store->open.cell_count * sizeof(struct cell);
    cells_resume(&store->cells, store->open.cells, store->open.cell_count);
    store->open.cells = NULL;
    store->open.cell_count = 0;
}

void store_unify(struct store *store, struct slice *slice)
{
    store->bytes -= slice->cell_count * sizeof(struct cell);
    slice_drop_digest(slice);
    slice->cells = cells_unify(slice->cells, &slice->cell_count);
    store->bytes += slice->cell_count * sizeof(struct cell);
}

void store_add_cells(struct store *store, struct slice *slice, const struct cell *cells,
                     size_t count)
{
    store->bytes -= slice->cell_count * sizeof(struct cell);
    slice_drop_digest(slice);
    slice->cells = cells_join(slice->cells, &slice->cell_count, cells, count);
    store->bytes += slice->cell_count * sizeof(struct cell);
}

void store_replace_event(struct store *store, struct slice *slice, unsigned event,
                         const struct cell *cells, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < slice->cell_count; i++)
        if (slice->cells[i].event != event)
            slice->cells[kept++] = slice->cells[i];
    if (kept == slice->cell_count && !count)
        return;
    store->bytes -= slice->cell_count * sizeof(struct cell);
    slice_drop_digest(slice);
    slice->cell_count = kept + count;
    slice->cells = g_renew(struct cell, slice->cells, slice->cell_count);
    if (count)
        memcpy(slice->cells + kept, cells, count * sizeof *cells);
    store->bytes += slice->cell_count * sizeof(struct cell);
}

void store_forget(struct store *store, uint64_t time, const struct event_kind *events)
{
    size_t count = 0;
    for (; count < store->slices->len && store_slice(store, count)->end <= time; count++) {
        struct slice *slice = store_slice(store, count);
        size_t kept = 0;
        for (size_t i = 0; i < slice->cell_count; i++)
            if (events[slice->cells[i].event].holds)
                slice->cells[kept++] = slice->cells[i];
        store->bytes -= (slice->cell_count - kept) * sizeof(struct cell);
        slice_drop_digest(slice);
        slice->cells = g_renew(struct cell, slice->cells, kept);
        slice->cell_count = kept;
    }
    for (; count > 1; count--)
        store_merge(store, count - 2);
}

void store_merge(struct store *store, size_t index)
{
    assert(index + 1 < store->slices->len);
    struct slice *first = store_slice(store, index), *second = first + 1;
    assert(first->end == second->start);
    assert(store->bytes >= slice_bytes(first) + slice_bytes(second));
    store->bytes -= slice_bytes(first) + slice_bytes(second);
    slice_drop_digest(first);
    first->cells = cells_join(first->cells, &first->cell_count, second->cells, second->cell_count);
    for (size_t i = 0; i < TALLIES; i++)
        first->tallies[i] += second->tallies[i];
    loads_add(&first->loads, &first->load_count, second->loads, second->load_count);
    machine_state_add(&first->machine, &second->machine);
    overhead_add(&first->overhead, second->overhead);
    first->end = second->end;
    store->bytes += slice_bytes(first);
    g_array_remove_index(store->slices, (unsigned)index + 1);
}
