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

TEST(a_known_split_is_found_with_methods_lines_and_the_native_view)
{
    compile_java("Shop.java", "");
    struct child *shop = start_shop("", "", "split");
    const char *grinding = "Shop\\.(price|tax)";
    const char *folded = fold_until(format("-g -p %d", shop->pid), grinding, 4000);
    assert_near(share_matching(folded, "Shop\\.price", grinding), last_number(shop), 3);
    expect_stacks(folded,
                  "Shop.main;com.shop.Shop.split;com.shop.Shop.(price|tax);com.shop.Shop.grind",
                  grinding, 98);

    const char *line =
        g_strchomp(must_run("grep -n '// hot' tests/fixtures/Shop.java | cut -d: -f1"));
    const char *command = PROFILE "-K -p %d --duration 0.4 %s";
    expect_hot(report_of(command, shop->pid, "--sort dso,symbol,srcline"),
               format("dso=Shop.java;symbol=com.shop.Shop.grind;srcline=*Shop.java:%s", line));
    expect_hot(report_of(command, shop->pid, "--native"), "dso=[jit]");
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
    PATIENTLY ("a sleeping thread lacks its methods") {
        const char *folded = must_run(FOLDED "--off-cpu -g -p %d --duration 0.3", shop->pid);
        if (count_matching(folded, "^dozer;.*Thread.run;.*Shop.doze;java.lang.Thread.sleep") &&
            count_matching(folded,
                           "^listener;.*Thread.run;.*Shop.listen;java.net.ServerSocket.accept;") &&
            count_matching(folded, IN_MAIN "com.shop.Shop.nap;java.lang.Thread.sleep"))
            break;
    }
}

TEST(names_stay_right_while_classes_and_their_code_are_replaced)
{
    compile_java("Shop.java", "");
    struct child *shop =
        start_shop("", "-XX:ReservedCodeCacheSize=4m -XX:+UseSerialGC -Dfolder=$SCRATCH", "churn");
    struct child *viewer =
        start("exec $VIEWER --stdio -F 2000 -s comm,symbol -p %d -d 0.1", shop->pid);
    for (int round = 1; round <= 10; round++) {
        await_output(viewer, format(".inner%04d", round));
        scratch_file(format("%04d", round), "");
    }
    kill(viewer->pid, SIGINT);
    const char *reports = finish(viewer).out;
    require(g_regex_match_simple("round0010.*inner0010", reports, 0, 0));
    check(!g_regex_match_simple("round(\\d{4}).*(Offer|inner|outer)(?!\\1)\\d{4}", reports, 0, 0),
          "a thread has another round's method in\n%s", reports);
}
