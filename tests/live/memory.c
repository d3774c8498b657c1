/* The real program within --history, on recordings that are made to be hard on it. */
#include "tests/support/reports.h"

/* Megabytes. The manual's constant also has room for what these runs do without, such as rings. */
enum { HISTORY = 2, BEYOND_HISTORY = 32 };

/* `recording` is a shape, a number of samples and the nanoseconds between them. */
static char *run_within_history(const char *recording, const char *options)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    test_skip("a sanitizer takes memory of its own");
#endif
    struct outcome outcome = run("%s %s $VIEWER -i - --history %dM %s",
                                 built("workloads/recording"), recording, HISTORY, options);
    const char *peak = strstr(outcome.err, "peak ");
    check(!outcome.status && peak, "%s", outcome.err);
    check(g_ascii_strtoull(peak + strlen("peak "), NULL, 10) <= HISTORY + BEYOND_HISTORY,
          "%s with %s: %s", recording, options, peak);
    return outcome.out;
}

static void expect_thinned_with_exact_total(const char *shape, int samples, int apart,
                                            const char *options)
{
    struct json_object *report = parse_report(run_within_history(
        format("%s %d %d", shape, samples, apart), format("--format json %s", options)));
    assert_int_equal(number_at(report, "/events/0/samples"), samples);
    assert_int_equal(sum_of(report, "samples", ""), samples);
    assert_contains(json_text(member_at(report, "/notes")), "have lost detail");
}

TEST(deep_stacks_that_never_repeat_stay_within_the_history)
{
    expect_thinned_with_exact_total("stacks", 20000, 100000, "");
}

TEST(stacks_stay_within_the_history_when_they_all_come_in_one_slice)
{
    expect_thinned_with_exact_total("stacks", 20000, 1, "");
}

TEST(many_processes_stay_within_the_history)
{
    expect_thinned_with_exact_total("processes", 200000, 200000, "-s pid");
}

TEST(processes_that_are_known_from_samples_alone_stay_within_the_history)
{
    expect_thinned_with_exact_total("strangers", 200000, 50000, "-s pid");
}

TEST(a_process_that_is_known_from_samples_alone_is_one_row)
{
    const char *counts = must_run("%s strangers 400000 50000 $VIEWER -i - -s tid --format json | "
                                  "grep -o '\"samples\":[0-9]*' | uniq -c | tr -s ' '",
                                  built("workloads/recording"));
    assert_string_equal(counts, " 1 \"samples\":400000\n 200000 \"samples\":2\n");
}

TEST(many_frames_stay_within_the_history)
{
    expect_thinned_with_exact_total("frames", 400000, 10000, "");
}

TEST(many_cells_stay_within_the_history_though_the_clock_stands_still)
{
    expect_thinned_with_exact_total("cells", 1000000, 0, "-s cpu,tid,symbol");
}

TEST(a_snapshot_of_a_long_and_changing_run_is_saved_within_the_history)
{
    run_within_history("all 400000 50000000", "-o $SCRATCH/long.pb.gz");
    struct json_object *report = report_of("$VIEWER -i $SCRATCH/long.pb.gz --format json");
    assert_int_equal(number_at(report, "/events/0/samples"), 400000);
    assert_near(number_at(report, "/duration"), 20000, 1);
}

TEST(a_script_has_every_sample_without_holding_them_all)
{
    run_within_history("cells 600000 10000", "--format script -o $SCRATCH/all.script");
    assert_string_equal(must_run("grep -c cpu-clock: $SCRATCH/all.script"), "600000\n");
    assert_string_equal(must_run("grep -c 'reading symbols' $SCRATCH/all.script || true"), "0\n");
}

TEST(a_folded_file_is_thinned_only_when_the_history_is_given)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int line = 0; line < 2000; line++) {
        for (int depth = 0; depth < 100; depth++)
            g_string_append(lines, random_below(2) ? "left;" : "right;");
        g_string_append(lines, "leaf 3\n");
    }
    const char *path = scratch_file("deep.folded", lines->str);
    assert_lacks(must_run("$VIEWER -i %s --format folded", path), "[thinned]");
    assert_contains(must_run("$VIEWER -i %s --history 1M --format folded", path), "[thinned]");
    struct json_object *report = report_of("$VIEWER -i %s --history 1M --format json", path);
    assert_int_equal(sum_of(report, "samples", "symbol=leaf"), 6000);
}

/* Samples are 2.5 s apart, so most intervals have none. */
TEST(each_interval_of_a_long_file_is_reported_once)
{
    enum { SAMPLES = 1001, INTERVALS = 2501 };
    g_auto(GStrv) lines =
        g_strsplit(must_run("%s same %d 2500000000 $VIEWER -i - -d 1 --format json",
                            built("workloads/recording"), SAMPLES),
                   "\n", -1);
    assert_int_equal(g_strv_length(lines), INTERVALS + 1);
    for (int second = 0; second + 1 < INTERVALS; second++) {
        struct json_object *report = parse_report(lines[second]);
        assert_near(number_at(report, "/time"), second + 1, 1e-6);
        assert_near(number_at(report, "/duration"), 1, 1e-6);
        assert_int_equal(number_at(report, "/events/0/samples"),
                         second % 5 == 0 || second % 5 == 2);
    }
}
