#include <linux/hw_breakpoint.h>

#include "engine/events/syntax.h"
#include "tests/support/stand_in.h"
#include "tests/support/testing.h"

#define DEVICES "/sys/bus/event_source/devices/"

static struct event_specs *try_parse(const char *list, struct error *error)
{
    struct event_specs *specs = test_keep(g_new(struct event_specs, 1), g_free);
    specs_init(test_keep(specs, (GDestroyNotify)specs_destroy), NULL, NULL);
    return syntax_parse(specs, list, NULL, error) ? specs : NULL;
}

static const struct event_spec *parse(const char *list, size_t count)
{
    struct error error;
    const struct event_specs *specs = try_parse(list, &error);
    check(specs, "%s: %s", list, error.message);
    assert_int_equal(specs->list->len, count);
    return specs_at(specs, 0);
}

static void stand_in_pmu(void)
{
    stand_in_file(DEVICES "cpu/type", "4\n");
    stand_in_file(DEVICES "cpu/format/event", "config:0-7,32-35\n");
    stand_in_file(DEVICES "cpu/format/umask", "config:8-15\n");
    stand_in_file(DEVICES "cpu/format/inv", "config:23\n");
    stand_in_file(DEVICES "cpu/format/ldlat", "config1:0-15\n");
    stand_in_file(DEVICES "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
}

TEST(names_give_their_type_and_config)
{
    stand_in_pmu();
    const struct event_spec *spec = parse(
        " cs, branch-misses,LLC-store-misses ,r1a8,cpu/event=0x1c0,inv/,cpu/mem-loads,ldlat=30/,",
        6);
    const uint64_t expected[][2] = {{1, 3},     {0, 5},           {3, 0x10102},
                                    {4, 0x1a8}, {4, 0x1008000c0}, {4, 0x1cd}};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_memory_equal(((uint64_t[]){spec[i].attr.type, spec[i].attr.config}), expected[i],
                            sizeof *expected);
    assert_int_equal(spec[5].attr.config1, 30);
}

TEST(modifiers_terms_groups_and_breakpoints)
{
    stand_in_pmu();
    const struct event_spec *spec =
        parse("cycles:upp,cpu-clock/period=5000,name=tick/k,{cycles,cpu/"
              "event=1,umask=2/P}:u,mem:0x1000/8:w:u",
              5);
    require(spec[0].attr.exclude_kernel && !spec[0].attr.exclude_user &&
            spec[0].attr.precise_ip == 2);
    require(spec[1].attr.exclude_user && spec[1].attr.sample_period == 5000 &&
            g_str_equal(spec[1].name, "tick"));
    require(!spec[2].leader && spec[3].leader == 1 && spec[3].attr.exclude_kernel &&
            spec[3].attr.precise_ip == 3);
    require(spec[4].attr.bp_addr == 0x1000 && spec[4].attr.bp_len == 8 &&
            spec[4].attr.bp_type == HW_BREAKPOINT_W && spec[4].attr.exclude_kernel);
}

TEST(a_hybrid_cpu_gets_an_event_and_a_group_for_each_kind_of_core)
{
    stand_in_file(DEVICES "cpu_atom/type", "10\n");
    stand_in_file(DEVICES "cpu_atom/cpus", "8-11\n");
    stand_in_file(DEVICES "cpu_core/type", "4\n");
    stand_in_file(DEVICES "cpu_core/cpus", "0-7\n");
    const struct event_spec *spec = parse("{cycles,instructions}", 4);
    assert_string_equal(spec[1].name, "cycles");
    require(!spec[0].joins_previous && spec[1].joins_previous && !spec[2].joins_previous &&
            spec[3].joins_previous);
    assert_int_equal(spec[3].attr.config, UINT64_C(10) << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    require(spec[0].cpus->count == 8 && spec[3].cpus->cpus[0] == 8 && !spec[1].leader &&
            spec[2].leader == 2 && spec[3].leader == 2);
}

TEST(a_generic_name_can_be_given_to_one_kind_of_core)
{
    stand_in_file(DEVICES "cpu_atom/type", "10\n");
    stand_in_file(DEVICES "cpu_atom/cpus", "8-11\n");
    stand_in_file(DEVICES "cpu_core/type", "4\n");
    stand_in_file(DEVICES "cpu_core/cpus", "0-7\n");
    const struct event_spec *spec = parse("cpu_core/cycles/,cpu_atom/LLC-loads,period=9/u", 2);
    require(spec[0].attr.type == PERF_TYPE_HARDWARE && spec[0].attr.config == UINT64_C(4) << 32);
    require(spec[1].attr.type == PERF_TYPE_HW_CACHE &&
            spec[1].attr.config == (UINT64_C(10) << 32 | PERF_COUNT_HW_CACHE_LL));
    require(spec[0].cpus->count == 8 && spec[1].cpus->cpus[0] == 8 && !spec[1].joins_previous);
    require(spec[1].attr.sample_period == 9 && spec[1].attr.exclude_kernel);
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"cylces", "nearest is cycles"},
        {"cpu/mem-load/", "no term 'mem-load'"},
        {"cpu/event=0x1000/", "too many bits"},
        {"cpu/event=x/", "needs a number"},
        {"cpu/event=1", "closing slash"},
        {"cycles:z", "no modifiers"},
        {"{cycles", "braces"},
        {"mem:here", "not like"},
        {",", "empty"},
        {"cs/period=0/", "above 0"},
    };
    stand_in_pmu();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error error;
        require(!try_parse(cases[i][0], &error) && error.usage);
        assert_contains(format("%s %s", error.message, error.remedy), cases[i][1]);
    }
}
