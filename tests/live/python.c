/* CPython's frames, in whichever version VIEWER_TEST_PYTHON names. */
#include "tests/support/python.h"
#include "tests/support/reports.h"

/* Between two Python frames there may be native ones, such as an extension's. */
#define THEN ";(.*;)?"
#define END "(;|$)"

static const char *python(void)
{
    return g_getenv("VIEWER_TEST_PYTHON") ?: DEBIAN_PYTHON;
}

static int start_scene(const char *scene)
{
    needs_root();
    needs_program(python());
    return start_ready("%s " SCENES " %s", python(), scene);
}

static const char *fold_scene(const char *scene, const char *pattern, double least)
{
    return fold_until(format("-p %d", start_scene(scene)), pattern, least);
}

/* A report in which the symbol has `least` samples. */
static struct json_object *report_on(int pid, const char *options, const char *symbol, int least)
{
    return report_with(least, format("symbol=%s", symbol), 250,
                       format("$VIEWER --format json -F 4000 -p %d %s", pid, options));
}

TEST(known_splits_come_out_under_qualified_names)
{
    const char *among = ";splits;[^;]+;burn";
    const char *folded = fold_scene("splits", among, 5000);
    bool is_qualified = run("%s -c '(lambda: 0).__code__.co_qualname'", python()).status == 0;
    const char *total = is_qualified ? "Basket.total" : "total";
    const char *lambda = is_qualified ? "splits.<locals>.<lambda>" : "<lambda>";
    assert_near(share_matching(folded, format(";<module>;splits;%s;", total), among), 50, 2);
    assert_near(share_matching(folded, ";<module>;splits;größe_λ;", among), 30, 2);
    assert_near(share_matching(folded, format(";<module>;splits;%s;", lambda), among), 20, 2);
}

TEST(a_builtins_time_goes_to_the_line_that_calls_it)
{
    int pid = start_scene("lines");
    int line = (int)strtol(must_run("grep -n 'the hot line' " SCENES), NULL, 10);
    struct json_object *report = report_on(pid, "-s dso,sym,srcline", "lines", 200);
    const char *hot = format("dso=scenes.py;srcline=*scenes.py:%d", line);
    check(share_of(report, hot, "symbol=lines") > 90, "%.3000s", json_text(report));
}

TEST(tiny_alternating_functions_give_no_impossible_stacks)
{
    const char *folded = fold_scene("alternating", ";(left|right)", 2000);
    static const char *const impossible[] = {
        ";left.*;right|;right.*;left",
        ";(left|right)" THEN "(left|right)" END,
        ";(left|right)_leaf" THEN "(left|right)",
        ";(left|right)_items" THEN "(left|right)(_items)?" END,
        ";alternating;(left|right)_",
        ";<module>;(left|right)",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(impossible); i++)
        check(!count_matching(folded, impossible[i]), "%s in\n%.9000s", impossible[i], folded);
    expect_stacks(folded, ";<module>;alternating;", ";(left|right)", 99);
}

TEST(python_that_is_called_from_c_is_in_its_place)
{
    expect_whole_stacks(format("-p %d", start_scene("callbacks")),
                        "_start" THEN
                        "<module>;callbacks;sort_in_c;(?!.*_PyEval_)(.*;)?ffi_call" THEN
                        "[^;]*qsort[^;]*" THEN "compare;spin" END,
                        ";spin");
}

TEST(generators_and_coroutines_are_under_what_resumes_them)
{
    expect_stacks(fold_scene("coroutines", ";spin", 200),
                  ";<module>;coroutines;run;.*_run_once;.*;handle;fetch;items;spin" END, ";spin",
                  98);
}

TEST(code_at_a_reused_address_never_gets_an_old_name)
{
    const char *folded = fold_scene("recompiling", ";made_", 500);
    check(!count_matching(folded, ";even;made_odd|;odd;made_eve"), "%.6000s", folded);
}

TEST(the_collector_has_its_own_row_and_finalizers_keep_theirs)
{
    int pid = start_scene("collecting");
    const char *options = format("-p %d", pid), *among = ";collecting;collect(?!.*__del__)" END;
    const char *folded = fold_more(fold_until(options, "__del__;spin", 100), options, among, 100);
    expect_stacks(folded, ";collect;\\[garbage collector\\]", among, 90);
    check(!count_matching(folded, "__del__.*garbage"), "%.6000s", folded);
    report_on(pid, "", "?garbage collector?", 100);
}

TEST(a_wait_for_the_gil_is_told_from_a_sleep_and_a_lock)
{
    const char *options = format("-p %d --off-cpu", start_scene("contending"));
    const char *waits = ";contend;.*futex_wait", *sleeps = ";doze;.*(nanosleep|select)";
    const char *folded = fold_until(options, waits, 50000);
    folded = fold_more(folded, options, sleeps, 50000);
    folded = fold_more(folded, options, ";wait_for;(?!.*GIL).*futex_wait", 50000);
    expect_stacks(folded, "\\[waiting for the GIL\\]", waits, 99);
    expect_stacks(folded, "^(?!.*GIL)", sleeps, 100);
}

TEST(threads_that_were_asleep_at_the_start_have_their_frames)
{
    const char *options = format("-p %d --off-cpu", start_scene("deadlock"));
    const char *folded = fold_until(options, ";<module>;deadlock;", 1);
    folded = fold_more(folded, options, "_bootstrap_inner;(Thread.)?run;stuck;", 1);
    check(!count_matching(folded, ";deadlock;.*;stuck;"), "%.6000s", folded);
}

TEST(a_worker_that_a_thread_forked_has_its_frames)
{
    const char *child = g_strchomp(must_run("pgrep -P %d", start_scene("forking")));
    expect_stacks(fold_until(format("-p %s", child), ";spin", 100),
                  "_bootstrap_inner;(Thread.)?run;fork;in_child;contend;spin", ";spin", 98);
}
