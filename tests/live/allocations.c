/* --allocations, on programs that keep their own books. */
#include <stdlib.h>

#include "tests/support/fixtures.h"
#include "tests/support/growing.h"

/* Each run's records fit in the rings, so none is lost however slow viewer is. */
#define EVERY_CALL "$VIEWER --allocations --every-call --format json "

static void expect_books(const char *environment)
{
    needs_uprobes();
    struct outcome outcome =
        run(EVERY_CALL "-- env %s %s family 10", environment, built("workloads/growth"));
    struct json_object *report = parse_report(succeeded(outcome));
    double kept = strtod(strstr(outcome.err, "kept ") + strlen("kept "), NULL);
    assert_near(sum_of(report, "weight", "symbol=use_each_function"), kept, 0);
    assert_near(sum_of(report, "samples", "symbol=use_each_function"), 90, 0);
    assert_near(number_at(report, "/watched_percent"), 100, 0);
}

TEST(every_function_of_glibcs_family_adds_up_to_the_books)
{
    expect_books("");
}

TEST(so_does_every_function_of_jemallocs)
{
    expect_books("LD_PRELOAD=libjemalloc.so.2");
}

static void expect_leak_among_churn(const char *libraries)
{
    needs_uprobes();
    build_fixture("churn", "g++", "churn.cc", libraries);
    struct outcome outcome = run(EVERY_CALL "-- $SCRATCH/churn 8");
    struct json_object *report = parse_report(succeeded(outcome));
    assert_contains(outcome.err, "caught 8\n");
    assert_near(sum_of(report, "weight", "symbol=open_session()"), 8 * 2048, 0);
    assert_near(sum_of(report, "weight", "symbol=handle(int)"), 0, 0);
}

TEST(new_is_followed_in_a_program_that_throws)
{
    expect_leak_among_churn("");
}

TEST(jemallocs_own_new_is_followed_too)
{
    expect_leak_among_churn("-Wl,--no-as-needed -l:libjemalloc.so.2");
}

TEST(a_leak_leads_in_a_busy_program_that_is_watched_part_of_the_time)
{
    needs_uprobes();
    int pid = start_ready("%s request 2000000 100", built("workloads/growth"));
    /* A watch fits in such rings, even for a viewer that a sanitizer slows. */
    struct child *viewer =
        start("exec $VIEWER --allocations -m 128M --format json -d 0.5 -p %d", pid);
    struct json_object *report = NULL;
    PATIENTLY ("the leak does not lead in %s", report ? json_text(report) : "any report") {
        g_usleep(100000);
        report = latest_report(viewer);
        if (report && sum_of(report, "total_percent", "symbol=leak") > 60 &&
            number_at(report, "/watched_percent") < 50)
            break;
    }
    assert_contains(json_text(report), "allocations were watched for");
}

TEST(a_block_that_is_freed_while_nothing_is_watched_is_never_called_leaked)
{
    enum { CACHED = 1000 * 8192 };
    needs_uprobes();
    struct growing growing = watch_growth("", "--allocations", "cache 30000");
    double until = number_at(latest_report(growing.viewer), "/time") + 1;
    PATIENTLY ("viewer has stopped") {
        require(bytes_now(growing.viewer, "symbol=cache") <= CACHED);
        if (number_at(latest_report(growing.viewer), "/time") > until)
            break;
        g_usleep(100000);
    }
    require(number_at(latest_report(growing.viewer), "/watched_percent") < 100);
}

TEST(the_whole_machine_and_a_part_of_a_process_are_refused)
{
    needs_uprobes();
    struct outcome outcome = run("$VIEWER -a --allocations --stdio");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "need a target");
    outcome = run("$VIEWER --allocations --stdio -t %d", start_ready("$WORKLOAD split"));
    assert_contains(outcome.err, "need whole processes");
}
