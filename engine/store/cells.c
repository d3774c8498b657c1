#include "engine/store/cells.h"

void cells_init(struct cell_sums *sums)
{
    table_init(&sums->table, CELL_KEY_SIZE, sizeof(struct cell));
    sums->pending_count = 0;
}

void cells_destroy(struct cell_sums *sums)
{
    table_destroy(&sums->table);
}

/* With `more`, another whole batch follows these cells. */
static void add_batch(struct table *table, const struct cell *cells, size_t count, bool more)
{
    table_prefetch(table, cells, CELL_KEY_SIZE, sizeof *cells, count);
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        if (more)
            table_prefetch_slot(table, cell + TABLE_BATCH, CELL_KEY_SIZE);
        bool is_new;
        uint32_t id = table_claim(table, cell, CELL_KEY_SIZE, &is_new);
        struct cell *sum = table_at(table, id);
        if (is_new) {
            *sum = *cell;
            continue;
        }
        if ((sum->count | cell->count) & CELL_HAS_PEAK)
            sum->count = cell_count_of(cell_samples(sum) + cell_samples(cell),
                                       MAX(cell_peak_bits(sum), cell_peak_bits(cell)));
        else
            sum->count = cell_count_of(sum->count + cell->count, 0);
        sum->weight = saturating_add(sum->weight, cell->weight);
    }
}

void cells_flush(struct cell_sums *sums)
{
    add_batch(&sums->table, sums->pending, sums->pending_count, false);
    sums->pending_count = 0;
}

struct cell *cells_take(struct cell_sums *sums, size_t *count)
{
    cells_flush(sums);
    *count = sums->table.count;
    struct cell *cells = g_memdup2(table_at(&sums->table, 1), *count * sizeof *cells);
    table_clear(&sums->table);
    return cells;
}

struct cell *cells_finish(struct cell_sums *sums, size_t *count)
{
    cells_flush(sums);
    *count = sums->table.count;
    struct cell *cells = table_into_array(&sums->table);
    cells_init(sums);
    return cells;
}

static struct cell *add_all(struct table *table, const struct cell *cells, size_t *count)
{
    for (size_t at = 0; at < *count; at += TABLE_BATCH)
        add_batch(table, cells + at, MIN(TABLE_BATCH, *count - at),
                  *count - at >= 2UL * TABLE_BATCH);
    *count = table->count;
    return table_into_array(table);
}

struct cell *cells_join(struct cell *cells, size_t *count, const struct cell *others,
                        size_t other_count)
{
    struct table table;
    table_from_array(&table, CELL_KEY_SIZE, sizeof *cells, cells, *count, *count + other_count);
    *count = other_count;
    return add_all(&table, others, count);
}

struct cell *cells_unify(struct cell *cells, size_t *count)
{
    struct table table;
    table_over_array(&table, CELL_KEY_SIZE, sizeof *cells, cells, *count, *count);
    return add_all(&table, table_at(&table, 1), count);
}

void cells_resume(struct cell_sums *sums, struct cell *cells, size_t count)
{
    assert(cells_are_empty(sums));
    table_destroy(&sums->table);
    table_from_array(&sums->table, CELL_KEY_SIZE, sizeof *cells, cells, count, count);
}
