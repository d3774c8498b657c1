/* Vendors' event names, with libpfm4 told which CPU to assume. */
#include "engine/events/syntax.h"
#include "tests/support/process.h"
#include "tests/support/replay.h"
#include "tests/support/stand_in.h"

static void assume_skylake(void)
{
#ifndef __x86_64__
    test_skip("libpfm4 has only its own architecture's events");
#endif
    g_setenv("LIBPFM_FORCE_PMU", "skl", TRUE);
    test_keep(format("LIBPFM_FORCE_PMU"), (GDestroyNotify)g_unsetenv);
}

static const struct event_spec *parse(const char *list)
{
    struct error error;
    struct event_specs *specs = test_keep(g_new(struct event_specs, 1), g_free);
    specs_init(test_keep(specs, (GDestroyNotify)specs_destroy), NULL, NULL);
    check(syntax_parse(specs, list, NULL, &error), "%s: %s", list, error.message);
    return specs_at(specs, 0);
}

TEST(both_spellings_give_the_same_event)
{
    assume_skylake();
    static const char *const names[] = {"mem_load_retired.l3_miss", "MEM_LOAD_RETIRED:L3_MISS",
                                        "mem_load_retired:l3_miss", "MEM_LOAD_RETIRED.L3_MISS",
                                        "skl::Mem_Load_Retired:L3_Miss"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct event_spec *spec = parse(names[i]);
        assert_string_equal(spec->name, names[i]);
        require(spec->attr.config == 0x20d1 && !spec->attr.exclude_kernel);
        spec = parse(format("%s:upp", names[i]));
        require(spec->attr.config == 0x20d1 && spec->attr.exclude_kernel &&
                spec->attr.precise_ip == 2);
    }
    assert_int_equal(parse("inst_retired.any")->attr.config, 0xc0);
    assert_int_equal(parse("cpu_clk_unhalted.thread")->attr.config, 0x3c);
    assert_int_equal(parse("INST_RETIRED:ANY_P:c=1")->attr.config, 0x10000c0);
}

TEST(vendors_events_take_terms_and_join_groups)
{
    assume_skylake();
    const struct event_spec *group =
        parse("{cycles,inst_retired.any_p/period=5000/,BR_MISP_RETIRED:ALL_BRANCHES}:k");
    require(group[1].leader == 1 && group[1].attr.sample_period == 5000);
    require(group[2].leader == 2 && group[2].attr.config == 0xc5 && group[2].attr.exclude_user);
    stand_in_file("/sys/bus/event_source/devices/cpu/type", "4\n");
    const struct event_spec *spec = parse("cpu/period=7,mem_load_retired.l3_miss/u");
    require(spec->attr.config == 0x20d1 && spec->attr.sample_period == 7);
}

static int knows_l3_misses(struct perf_event_attr *attr, int32_t tid G_GNUC_UNUSED,
                           int cpu G_GNUC_UNUSED)
{
    if (attr->type == PERF_TYPE_RAW && attr->config == 0x20d1) {
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = PERF_COUNT_SW_CPU_CLOCK;
    }
    return 0;
}

TEST(a_vendors_event_is_sampled_under_its_name)
{
    needs_sampling();
    assume_skylake();
    stand_in_kernel(knows_l3_misses);
    const struct capture_request request = {.events = {{"MEM_LOAD_RETIRED:L3_MISS:u"}, .count = 1},
                                            .duration = 300 * MILLISECOND};
    const struct snapshot *snapshot = capture_here(request, start_ready("$WORKLOAD split"));
    assert_string_equal(snapshot->source->events->name, "MEM_LOAD_RETIRED:L3_MISS:u");
    require(snapshot->totals->samples > 0);
}

TEST(vendors_events_are_listed_and_mistakes_explained)
{
    needs_sampling();
    assume_skylake();
    assert_contains(must_run("$VIEWER --list 'MEM_LOAD*'"), "mem_load_retired.l3_miss\n");
    static const char *const cases[][2] = {
        {"-e mem_lod_retired.l3_miss", "nearest is mem_load_retired.l3_miss"},
        {"--pfm-events MEM_LOAD_RETIRED:L9", "--list MEM_LOAD_RETIRED shows its unit masks"},
        {"-e mem_load_retired", "missing unit mask"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = run("$VIEWER %s --stdio -- true", cases[i][0]);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, cases[i][1]);
    }
}

TEST(libpfm_is_loaded_only_for_a_name_that_is_not_known)
{
    needs_sampling();
    const char *command = "LD_DEBUG=files $VIEWER --stdio -e %s -- true";
    assert_lacks(run(command, "cpu-clock:u").err, "libpfm");
    assert_contains(run(command, "no_such.event").err, "file=libpfm.so");
}
