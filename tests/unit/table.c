#include "engine/base/table.h"
#include "tests/support/testing.h"

TEST(ids_stay_put_through_growth_and_sweeps_and_are_used_again)
{
    enum { KEYS = 3000 };
    uint32_t ids[KEYS] = {0};
    struct table table;
    table_init(&table, sizeof(uint64_t), 2 * sizeof(uint64_t));
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < KEYS; i++) {
            uint64_t key = random_below(KEYS);
            assert_int_equal(table_find(&table, &key, sizeof key), ids[key]);
            uint32_t id = table_intern(&table, &key, sizeof key);
            uint64_t *entry = table_at(&table, id);
            assert_int_equal(entry[1], ids[key] ? key + 1 : 0);
            entry[1] = key + 1;
            ids[key] = id;
        }
        bool keep[KEYS + 1] = {0};
        for (size_t key = 0; key < KEYS; key++) {
            ids[key] *= random_below(2);
            keep[ids[key]] = true;
        }
        require(table.limit <= KEYS + 1);
        table_sweep(&table, keep, NULL);
    }
    table_destroy(&table);
}
