/* Java's frames, in whichever version VIEWER_TEST_JAVA names. */
#include <signal.h>

#include "tests/support/java.h"

static double last_number(const struct child *child)
{
    PATIENTLY ("the workload prints no share") {
        char *output = g_strchomp(read_file(child->out_path));
        const char *line = strrchr(output, '\n');
        if (line && strchr(line, '.'))
            return strtod(line, NULL);
    }
}

/* On a slow machine the first samples come before libjvm.so has been examined. */
static void expect_most(const char *options, const char *where)
{
    struct json_object *report = NULL;
    EVER_LONGER (milliseconds, 300, "too few samples match '%s' in %.3000s", where,
                 json_text(report)) {
        report = report_of(PROFILE "-K --duration %dms %s", milliseconds, options);
        double hot = sum_of(report, "samples", where);
        if (hot >= 50 && hot > 0.7 * number_at(report, "/events/0/samples"))
            return;
    }
}

TEST(a_known_split_is_found_with_methods_lines_and_the_native_view)
{
    compile_java("Shop.java", "");
    struct child *shop = start_shop("", "", "split");
    const char *grinding = "Shop\\.(price|tax)";
    const char *folded = fold_until(format("-g -p %d", shop->pid), grinding, 10000);
    assert_near(share_matching(folded, "Shop\\.price", grinding), last_number(shop), 2);
    expect_stacks(folded,
                  "Shop.main;com.shop.Shop.split;com.shop.Shop.(price|tax);com.shop.Shop.grind",
                  grinding, 98);

    const char *line =
        g_strchomp(must_run("grep -n '// hot' tests/fixtures/Shop.java | cut -d: -f1"));
    expect_most(format("-p %d --sort dso,symbol,srcline", shop->pid),
                format("dso=Shop.java;symbol=com.shop.Shop.grind;srcline=*Shop.java:%s", line));
    expect_most(format("-p %d --native", shop->pid), "dso=[jit]");

    /* A run's first samples have no Java frames, but that is no reason to ask for a perf map. */
    EVER_LONGER (milliseconds, 300, "no method is named") {
        const char *report =
            must_run("$VIEWER --stdio -p %d --duration %dms", shop->pid, milliseconds);
        if (strstr(report, "Shop.grind")) {
            check(!strstr(report, "jcmd"), "%s", report);
            break;
        }
    }
}

/* Whatever lies between, each kind of item is weighed only by these callers. */
static void expect_whole_calls(const char *options)
{
    struct child *shop = start_shop("", options, "calls");
    const char *target = format("-g -p %d", shop->pid);
    expect_whole_stacks(target, IN_MAIN "com.shop.Shop.calls(;|$)", "^java;");
    const char *folded = fold_until(target, "\\.weigh(;|$)", 300);
    expect_stacks(
        folded,
        "Shop.calls;(com.shop.Shop\\$\\$Lambda.applyAsLong;com.shop.Shop.lambda\\$calls\\$0;|"
        "(java.lang.invoke.[A-Za-z$_.]*;)+)com.shop.Shop.weighAll;"
        "com.shop.Shop\\$[A-Za-z]*.weigh",
        "\\.weigh(;|$)", 99);
    kill(shop->pid, SIGKILL);
}

TEST(stacks_are_whole_in_compiled_and_interpreted_code_and_between_them)
{
    compile_java("Shop.java", "");
    expect_whole_calls("-Xbatch");
    expect_whole_calls("-Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=exclude,*::weigh "
                       "-XX:CompileCommand=dontinline,*::*");
}

TEST(sleeping_threads_have_their_methods)
{
    compile_java("Shop.java", "");
    struct child *shop = start_shop("", "", "sleep");
    /* The first two never wake. On a slow machine unwind tables can come too late for them. */
    EVER_LONGER (milliseconds, 300, "a sleeping thread lacks its methods") {
        const char *folded =
            must_run(FOLDED "--off-cpu -g -p %d --duration %dms", shop->pid, milliseconds);
        if (count_matching(folded, "^dozer;.*Thread.run;.*Shop.doze;java.lang.Thread.sleep") &&
            count_matching(folded,
                           "^listener;.*Thread.run;.*Shop.listen;java.net.ServerSocket.accept;") &&
            count_matching(folded, IN_MAIN "com.shop.Shop.nap;java.lang.Thread.sleep"))
            break;
    }
}

static void expect_own_methods(struct child *viewer, const char *last_round)
{
    kill(viewer->pid, SIGINT);
    const char *reports = finish(viewer).out;
    require(g_regex_match_simple(last_round, reports, 0, 0));
    check(!g_regex_match_simple("round(\\d{4}).*(Offer|inner|outer)(?!\\1)\\d{4}", reports, 0, 0),
          "a thread has another round's method in\n%s", reports);
}

TEST(names_stay_right_while_classes_and_their_code_are_replaced)
{
    compile_java("Shop.java", "");
    struct child *shop =
        start_shop("", "-XX:ReservedCodeCacheSize=4m -XX:+UseSerialGC -Dfolder=$SCRATCH", "churn");
    struct child *viewer =
        start("exec $VIEWER --stdio -F 2000 -s comm,symbol -p %d -d 0.1", shop->pid);
    scratch_file("pause0000", "");
    for (int round = 1; round <= 6; round++) {
        await_output(viewer, format(".inner%04d", round));
        scratch_file(format("round%04d", round), "");
        /* However far viewer lags, it has then seen all of the round. */
        await_output(viewer, format("pause%04d", round));
        scratch_file(format("pause%04d", round), "");
    }
    expect_own_methods(viewer, "round0006.*inner0006");
}

TEST(a_class_that_is_gone_before_it_is_first_read_does_not_get_its_successors_name)
{
    compile_java("Shop.java", "");
    struct child *shop = start_shop("",
                                    "-Xint -XX:+UseSerialGC -XX:+UsePerfData "
                                    "-XX:+PerfDisableSharedMem -Dfolder=$SCRATCH",
                                    "churn");
    struct child *viewer =
        start("exec $VIEWER --stdio -F 500 -s comm,symbol -p %d -d 0.1", shop->pid);
    await_output(viewer, "Shop.grind");
    kill(viewer->pid, SIGSTOP);
    scratch_file("pause0000", "");
    await_output(shop, "round0001");
    g_usleep(100000); /* the more samples it has, the surer a fault is to show */
    scratch_file("round0001", "");
    scratch_file("pause0001", "");
    await_output(shop, "round0002");
    kill(viewer->pid, SIGCONT);
    await_output(viewer, ".inner0002");
    expect_own_methods(viewer, "inner0002");
}
