#include "engine/names/jit_table.h"

#include "tests/support/testing.h"

static struct jit_table *new_table(void)
{
    struct jit_table *table = test_keep(g_new(struct jit_table, 1), g_free);
    jit_table_init(table);
    return test_keep(table, (GDestroyNotify)jit_table_destroy);
}

static const char *name_at(struct jit_table *table, uint64_t offset)
{
    struct jit_entry function;
    uint64_t address;
    return jit_table_function(table, offset, &function, &address) ? function.name : "";
}

TEST(each_address_has_the_last_function_that_was_put_there)
{
    enum { SPACE = 20000, ENTRIES = 5000 };
    struct jit_table *table = new_table();
    static char expected[SPACE + 200][8];
    memset(expected, 0, sizeof expected);
    for (int i = 1; i <= ENTRIES; i++) {
        char name[8] = "";
        if (random_below(8))
            g_snprintf(name, sizeof name, "f%d", i);
        struct jit_entry entry = {random_below(SPACE), 1 + random_below(random_below(9) ? 20 : 200),
                                  .name = *name ? name : NULL};
        jit_table_add(table, &entry);
        for (uint64_t at = entry.start; at < entry.start + entry.size; at++)
            memcpy(expected[at], name, sizeof name);
        for (uint64_t at = 0; i % 500 == 0 && at < G_N_ELEMENTS(expected); at++)
            assert_string_equal(name_at(table, at), expected[at]);
    }
}

TEST(a_moved_function_keeps_its_name_and_an_old_frame_keeps_its_function)
{
    struct jit_table *table = new_table();
    jit_table_add(table, &(struct jit_entry){0x100, 16, .name = "first"});
    uint64_t frame = jit_table_offset(table, 0x104);
    jit_table_add(table, &(struct jit_entry){0x200, 16, .moved_from = 0x100});
    jit_table_add(table, &(struct jit_entry){0x100, 16, .name = "second"});
    assert_string_equal(name_at(table, 0x204), "first");
    assert_string_equal(name_at(table, 0x104), "second");
    assert_string_equal(name_at(table, frame), "first");
}

TEST(a_function_takes_32_bytes_and_its_name_once)
{
    enum { FUNCTIONS = 50000 };
    struct jit_table *table = new_table();
    for (int round = 0; round < 2; round++)
        for (uint64_t i = 0; i < FUNCTIONS; i++)
            jit_table_add(table, &(struct jit_entry){i * 64, 48, .name = "seven.."});
    assert_int_equal(table->charged, FUNCTIONS * (32 + 8));
    require(table->spans->len <= FUNCTIONS && g_tree_nnodes(table->recent->tree) < FUNCTIONS / 32);
}

TEST(past_the_limit_new_code_has_no_name_and_not_a_stale_one)
{
    struct jit_table *table = new_table();
    jit_table_add(table, &(struct jit_entry){0x100, 16, .name = "old"});
    size_t charged = table->charged;
    table->charged = JIT_TABLE_LIMIT;
    jit_table_add(table, &(struct jit_entry){0x100, 16, .name = "new"});
    table->charged = charged;
    require(table->is_full);
    assert_string_equal(name_at(table, 0x104), "");
}
