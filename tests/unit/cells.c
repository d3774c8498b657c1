#include "engine/profile/cells.h"
#include "tests/support/testing.h"

enum { TASKS = 40, FRAMES = 50 };

static struct cell *some_cells(uint64_t truth[TASKS][FRAMES], size_t *count)
{
    struct cell_sums sums;
    cells_init(&sums);
    for (uint32_t left = random_below(1 + random_below(5000)); left; left--) {
        uint32_t task = random_below(TASKS), frame = random_below(FRAMES),
                 samples = 1 + random_below(9);
        cells_add(&sums, cell_make(task, 0, 0, (struct spot){frame, 0}, 0), samples, 3UL * samples);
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
            assert_int_equal(cells[i].samples, *expected);
            assert_int_equal(cells[i].weight, 3 * *expected);
            *expected = 0;
        }
        assert_memory_equal(truth, (uint64_t[TASKS][FRAMES]){0}, sizeof truth);
    }
}
