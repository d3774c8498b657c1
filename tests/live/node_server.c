/* Node as it is deployed, and at its limits. These are run with one version only. */
#include "tests/support/node.h"

TEST_BOTH_WAYS(code_that_is_replaced_and_moved_never_gets_an_old_name)
{
    int pid = start_node(as, "--expose-gc --compact-on-every-full-gc", "recompiling");
    const char *folded = fold_node(as, pid, "", ";made(Even|Odd)", 20);
    check(!count_matching(folded, ";even;madeOdd|;odd;madeEven"), "%.9000s", folded);
}

TEST_BOTH_WAYS(javascript_that_is_called_from_cpp_is_in_its_place)
{
    expect_stacks(fold_node(as, start_node(as, "", "callbacks"), "", ";each", 300),
                  ";<module>;callbacks;.*;node::contextify::.*;<module>;"
                  "mapAll;each" END,
                  ";each", 97);
}

TEST(generators_and_async_functions_are_under_what_resumes_them)
{
    needs_root();
    expect_stacks(fold_node("", start_node("", "", "coroutines"), "", ";items", 200),
                  ";handle;items" END, ";items", 97);
}

TEST(each_worker_has_its_own_functions)
{
    needs_root();
    const char *folded = fold_node("", start_node("", "", "workers"), "", ";inWorker", 200);
    expect_stacks(folded, ";workers;repeat;inWorker", ";inWorker", 97);
    check(!count_matching(folded, "inWorker.*inMain|repeat;inMain"), "%.9000s", folded);
}

TEST(a_wait_is_under_the_function_that_waits)
{
    needs_root();
    fold_node("", start_node("", "", "sleeping"), "--off-cpu", ";sleeping;repeat;doze;.*futex",
              1000);
}

TEST(stacks_of_a_server_under_load_are_whole)
{
    needs_root();
    expect_whole_stacks(format("-p %d", start_node("", "", "serving")),
                        ";_start;.*;uv_run;.*;parserOnIncoming;.*respond", ";respond");
}

TEST(an_unknown_version_keeps_native_frames_and_gets_a_note)
{
    needs_sampling();
    scratch_file("future.c", "int major __asm__(\"_ZN2v88internal7Version6major_E\") = 99;\n"
                             "int main(void) { __builtin_puts(\"ready\"); for (;;) {} }\n");
    must_run("gcc -o $SCRATCH/node $SCRATCH/future.c");
    int pid = start_ready("stdbuf -oL $SCRATCH/node");
    const char *report = "";
    EVER_LONGER (milliseconds, 300, "no note in %s", report) {
        report = must_run("$VIEWER --format json -p %d --duration %dms", pid, milliseconds);
        if (strstr(report, "this is V8 99"))
            break;
    }
    assert_contains(report, "--perf-basic-prof");
}
