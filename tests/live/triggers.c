#include "tests/support/reports.h"

#define FLIGHT "$VIEWER -d 0.1 -o $SCRATCH/flights "

TEST(a_trigger_names_the_option_that_it_lacks)
{
    needs_sampling();
    struct outcome outcome = run(FLIGHT "--trigger 'p99>50ms' -- touch $SCRATCH/ran");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "--syscalls");
    assert_contains(run(FLIGHT "--trigger 'lock>2' -- touch $SCRATCH/ran").err, "needs --off-cpu");
    require(!g_file_test(scratch("ran"), G_FILE_TEST_EXISTS));
}

TEST(a_slow_call_fires_a_trigger_and_a_quick_one_does_not)
{
    needs_timing();
    assert_string_equal(must_run(FLIGHT "--syscalls --trigger 'max>1min' -- sleep 0.3"), "");
    char *path = must_run(FLIGHT "--syscalls --trigger 'MAX > 0.2 s' -- "
                                 "sh -c 'sleep 0.3; sleep 0.2'");
    struct json_object *report = report_of("$VIEWER -i %s --format json", g_strchomp(path));
    assert_string_equal(json_text(member_at(report, "/trigger/condition")), "\"max>200ms\"");
}

TEST(a_wait_that_never_ends_fires_a_trigger)
{
    needs_timing();
    int pid = start_ready("sh -c 'echo ready; sleep 1000; :'");
    const char *conditions[] = {"child>200ms", "child>0.5"};
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
        require(
            *must_run(FLIGHT "--off-cpu -p %d --duration 1 --trigger '%s'", pid, conditions[i]));
    assert_string_equal(must_run(FLIGHT "--off-cpu -p %d --duration 0.3 --trigger 'pipe>0'", pid),
                        "");
}
