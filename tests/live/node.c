/* V8's frames, in whichever version VIEWER_TEST_NODE names. */
#include "tests/support/node.h"

#include <signal.h>

static int line_with(const char *words)
{
    return (int)strtol(must_run("grep -n '%s' " SCRIPT, words), NULL, 10);
}

TEST_BOTH_WAYS(known_splits_come_out_by_name)
{
    const char *among = ";round;[^;]+;spin";
    const char *folded = fold_node(as, start_node(as, "", "splits"), "", among, 16000);
    const char *unnamed = format(";round;<anonymous>:%d;spin", line_with("the anonymous line"));
    assert_near(share_matching(folded, ";round;Basket.total;spin", among), 50, 2);
    assert_near(share_matching(folded, ";round;Maß.größe_λ;spin", among), 30, 2);
    assert_near(share_matching(folded, unnamed, among), 20, 2);
}

TEST_BOTH_WAYS(samples_without_stacks_have_the_inlined_function_and_its_line)
{
    int pid = start_node(as, "", "inlining");
    const char *hot =
        format("dso=scenes.js;symbol=spin;srcline=*scenes.js:%d", line_with("the hot line"));
    for (int runs = 1;; runs++) {
        struct json_object *report =
            report_of("%s $VIEWER --format json -F 4000 -s dso,sym,srcline -p %d --duration %dms",
                      as, pid, 300 * runs);
        double named = sum_of(report, "samples", "dso=scenes.js");
        if (named > 100 && sum_of(report, "samples", hot) > 0.8 * named)
            return;
        check(runs < 10, "too little of %s in %.3000s", hot, json_text(report));
    }
}

TEST_BOTH_WAYS(fresh_closures_never_get_anothers_name)
{
    static const char *const tiers[] = {"--jitless", "--no-opt", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++) {
        int pid = start_node(as, tiers[i], "closures");
        const char *folded = fold_node(as, pid, "", ";(left|right)Leaf", 500);
        kill(pid, SIGKILL);
        check(!count_matching(folded, ";left.*;right|;right.*;left"), "%.9000s", folded);
        expect_stacks(folded, ";round;(left;left|right;right)Leaf", "Leaf", 97);
    }
}

TEST(regular_expressions_and_webassembly_have_rows_of_their_own)
{
    needs_root();
    int pid = start_node("", "", "others");
    expect_stacks(fold_node("", pid, "", ";\\[regular", 200), ";match;\\[regular expression\\]",
                  ";\\[regular", 97);
    expect_stacks(fold_node("", pid, "", "WebAssembly", 200), ";compute;\\[WebAssembly\\]",
                  "WebAssembly", 97);
}
