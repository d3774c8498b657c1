#include "engine/store/cell_detail.h"
#include "tests/support/testing.h"

enum { TASKS = 40, FRAMES = 50 };

static struct cell *some_cells(uint64_t truth[TASKS][FRAMES], size_t *count)
{
    struct cell_sums sums;
    cells_init(&sums);
    for (uint32_t left = random_below(1 + random_below(5000)); left; left--) {
        uint32_t task = random_below(TASKS), frame = random_below(FRAMES),
                 samples = 1 + random_below(9);
        cells_add(&sums, cell_make(task, 0, 0, (struct callchain){frame, 0}, 0), samples,
                  3UL * samples);
        truth[task][frame] += samples;
    }
    struct cell *cells = (random_below(2) ? cells_take : cells_finish)(&sums, count);
    cells_destroy(&sums);
    return cells;
}

TEST(joined_cells_hold_each_key_once_with_its_whole_count)
{
    for (int round = 0; round < 100; round++) {
        uint64_t truth[TASKS][FRAMES] = {0};
        size_t count, other_count;
        struct cell *cells = some_cells(truth, &count),
                    *others = test_keep(some_cells(truth, &other_count), g_free);
        cells = test_keep(cells_join(cells, &count, others, other_count), g_free);
        for (size_t i = 0; i < count; i++) {
            uint64_t *expected = &truth[cells[i].task][cells[i].frame];
            assert_int_equal(cell_samples(&cells[i]), *expected);
            assert_int_equal(cells[i].weight, 3 * *expected);
            *expected = 0;
        }
        assert_memory_equal(truth, (uint64_t[TASKS][FRAMES]){0}, sizeof truth);
    }
}

/* Adds `count` to one cell twice, as samples and as weight. */
static struct cell doubled(struct cell cell, uint64_t count)
{
    struct cell_sums sums;
    cells_init(&sums);
    cells_add(&sums, cell, count, count);
    cells_add(&sums, cell, count, count);
    size_t cell_count;
    const struct cell *cells = test_keep(cells_take(&sums, &cell_count), g_free);
    cells_destroy(&sums);
    assert_int_equal(cell_count, 1);
    return *cells;
}

TEST(a_cells_sums_never_wrap)
{
    const struct cell plain = cell_make(1, 0, 0, (struct callchain){1, 0}, 0);
    const struct cell timed = cell_with_latency(plain, 4096);
    for (int bits = 0; bits < 62; bits++) {
        uint64_t count = (UINT64_C(1) << bits) + 1;
        struct cell sum = doubled(plain, count), timed_sum = doubled(timed, count);
        require(cell_samples(&sum) == 2 * count && sum.weight == 2 * count && !cell_peak(&sum));
        require(cell_samples(&timed_sum) == 2 * count && timed_sum.weight == 2 * count);
        require(bits >= CELL_SHORT_COUNT_BITS - 1 || cell_peak(&timed_sum) == 4096);
    }
    struct cell sum = doubled(plain, UINT64_MAX - 1);
    require(cell_samples(&sum) == CELL_MOST_SAMPLES && sum.weight == UINT64_MAX);
}

TEST(no_field_of_a_cell_spills_into_another)
{
    const struct callchain last = {LOW_BITS(CELL_FRAME_BITS), LOW_BITS(CELL_STACK_BITS)};
    struct cell cell = cell_make(LOW_BITS(CELL_TASK_BITS), 0, 0, last, 0);
    require(cell.task == LOW_BITS(CELL_TASK_BITS) && !cell.cpu && !cell.detail);
    require(cell.frame == last.frame && cell.callers == last.callers && !cell.event);
    cell = cell_make(0, CPU_UNKNOWN + 2, MAX_EVENTS - 1, (struct callchain){0}, 0);
    require(!cell.task && cell.cpu == CPU_UNKNOWN && !cell.detail && cell.event == MAX_EVENTS - 1);
}
