#include "engine/profile/store.h"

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

void load_add(struct load *sum, const struct load *load)
{
    sum->user += load->user;
    sum->kernel += load->kernel;
    sum->idle += load->idle;
    sum->stolen += load->stolen;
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
    store->open.end = end;
    if (!store->holds_back)
        store->open.cells = cells_take(&store->cells, &store->open.cell_count);
    store->bytes += slice_bytes(&store->open);
    g_array_append_val(store->slices, store->open);
    store->open = (struct slice){.start = end};
}

void store_release(struct store *store)
{
    struct slice *last = store_slice(store, store->slices->len - 1);
    if (!store->holds_back)
        return;
    store->holds_back = false;
    last->cells = cells_finish(&store->cells, &last->cell_count);
    store->bytes += last->cell_count * sizeof *last->cells;
}

void store_replace_cells(struct store *store, struct slice *slice, struct cell_sums *cells)
{
    store->bytes -= slice_bytes(slice);
    slice_drop_digest(slice);
    g_free(slice->cells);
    slice->cells = cells_take(cells, &slice->cell_count);
    store->bytes += slice_bytes(slice);
}

void store_merge(struct store *store, size_t index)
{
    struct slice *first = store_slice(store, index), *second = first + 1;
    store->bytes -= slice_bytes(first) + slice_bytes(second);
    slice_drop_digest(first);
    first->cells = cells_join(first->cells, &first->cell_count, second->cells, second->cell_count);
    for (size_t i = 0; i < TALLIES; i++)
        first->tallies[i] += second->tallies[i];
    loads_add(&first->loads, &first->load_count, second->loads, second->load_count);
    first->end = second->end;
    store->bytes += slice_bytes(first);
    g_array_remove_index(store->slices, (unsigned)index + 1);
}
