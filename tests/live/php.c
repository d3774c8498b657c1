/* PHP's frames, in whichever version VIEWER_TEST_PHP names. */
#include "tests/support/folded.h"
#include "tests/support/reports.h"

#define SCENES "tests/fixtures/scenes.php"
#define SHOP ";Shop\\\\"

static int start_scene(const char *scene)
{
    const char *php = g_getenv("VIEWER_TEST_PHP") ?: "php";
    needs_root();
    needs_program(php);
    return start_ready("%s -n " SCENES " %s", php, scene);
}

static const char *watch_scene(const char *scene)
{
    return format("-p %d", start_scene(scene));
}

TEST(a_known_split_comes_out_under_qualified_names)
{
    const char *options = watch_scene("split"), *among = SHOP "count_to";
    const char *outer = ";{main}" SHOP "split" SHOP "Basket::";
    expect_whole_stacks(options, format(";_start;.*%s", outer), among);
    /* The tolerance is then six standard deviations. */
    const char *folded = fold_until(format("%s -F 8000", options), among, 17000);
    assert_near(share_matching(folded, format("%stotal;", outer), among), 75, 2);
    assert_near(share_matching(folded, format("%scafé;", outer), among), 25, 2);
}

TEST(samples_without_stacks_have_their_function_and_line)
{
    int pid = start_scene("split");
    int line = (int)strtol(must_run("grep -n '// counting' " SCENES), NULL, 10);
    struct json_object *report =
        report_with(200, "symbol=*count_to", 500,
                    format("$VIEWER --format json -F 4000 -p %d -s sym,srcline", pid));
    check(share_of(report, format("srcline=scenes.php:%d", line), "symbol=*count_to") > 95,
          "%.3000s", json_text(report));
}

TEST(tiny_alternating_functions_give_no_impossible_stacks)
{
    const char *options = watch_scene("tiny");
    const char *folded = fold_more(fold_until(options, "leaf_a", 100), options, "leaf_b", 100);
    expect_stacks(folded, SHOP "tiny" SHOP "call_a" SHOP "leaf_a", "leaf_a", 100);
    expect_stacks(folded, SHOP "tiny" SHOP "call_b" SHOP "leaf_b", "leaf_b", 100);
}

TEST(callbacks_generators_and_fibers_are_under_their_callers)
{
    const char *options = watch_scene("mixed");
    expect_gathered(options, SHOP "mixed;array_map" SHOP "convert", SHOP "convert", 98);
    expect_gathered(options, SHOP "mixed" SHOP "numbers", "numbers;.*count_to", 98);
    expect_gathered(options, SHOP "mixed;Fiber::start" SHOP "split", SHOP "split", 98);
}

TEST(code_from_eval_is_named)
{
    expect_gathered(watch_scene("evaluated"), SHOP "evaluated" SHOP "count_to", SHOP "count_to",
                    98);
}

TEST(the_collector_has_a_row_of_its_own)
{
#ifndef __x86_64__
    test_skip("the collector's flag is found only on x86-64");
#endif
    expect_gathered(watch_scene("cycles"), SHOP "cycles;gc_collect_cycles;\\[garbage collector\\]",
                    ";gc_collect_cycles", 90);
}

TEST(a_wait_is_under_the_function_that_waits)
{
    const char *options = format("--off-cpu -p %d", start_scene("nap"));
    expect_gathered(options, ";{main}" SHOP "nap;usleep;.*nanosleep", SHOP "nap;.*nanosleep", 98);
}
