#include "engine/host/cpu_map.h"
#include "tests/support/testing.h"

static struct cpu_map *parse(const char *list)
{
    struct error error;
    struct cpu_map *map = cpu_map_parse(list, &error);
    check(map, "%s", error.message);
    return test_keep(map, (GDestroyNotify)cpu_map_unref);
}

static const char *show(const struct cpu_map *map)
{
    return test_keep(cpu_map_format(map), g_free);
}

TEST(lists_come_out_sorted_and_without_repeats)
{
    assert_string_equal(show(parse("8,0-3")), "0-3,8");
    assert_string_equal(show(parse(" 2 - 4, 3 ,5,\n")), "2-5");
    assert_int_equal(cpu_map_index(parse("0-3,8"), 8), 4);
    assert_int_equal(cpu_map_index(parse("0-3,8"), 5), -1);
}

TEST(bad_lists_are_usage_errors_that_quote_the_list)
{
    static const char *const lists[] = {
        "", ",", "a", "3-1", "-1", "1-", "1-2-3", "0-99999999999999999999", "8192", "1.5"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        struct error error;
        assert_null(cpu_map_parse(lists[i], &error));
        require(error.usage);
        assert_contains(error.message, format("'%s'", lists[i]));
    }
}

TEST(any_set_survives_formatting_and_intersection)
{
    for (int round = 0; round < 100; round++) {
        uint64_t sets[2] = {random_word() | 1, random_word() >> 9 | 1};
        struct cpu_map *maps[2];
        for (int i = 0; i < 2; i++) {
            g_autoptr(GString) list = g_string_new(NULL);
            for (int cpu = 63; cpu >= 0; cpu--)
                if (sets[i] >> cpu & 1)
                    g_string_append_printf(list, "%d,", cpu);
            maps[i] = parse(show(parse(list->str)));
        }
        g_autoptr(CpuMap) both = cpu_map_intersect(maps[0], maps[1]);
        for (int cpu = 0; cpu < 64; cpu++)
            assert_int_equal(cpu_map_index(both, cpu) >= 0, (sets[0] & sets[1]) >> cpu & 1);
    }
}

TEST(a_map_lives_while_anyone_holds_it)
{
    struct error error;
    struct cpu_map *map = cpu_map_parse("7", &error);
    g_autoptr(CpuMap) shared = cpu_map_ref(map);
    cpu_map_unref(map);
    assert_int_equal(shared->cpus[0], 7);
}
