#include "tests/support/reports.h"
#include <signal.h>
#include <sys/stat.h>

static size_t count_lines(const char *text, const char *prefix)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    size_t count = 0;
    for (char **line = lines; *line; line++)
        count += g_str_has_prefix(*line, prefix) != 0;
    return count;
}

TEST(a_duration_gives_one_report_and_a_delay_one_for_each_interval)
{
    needs_sampling();
    int pid = start_ready("$WORKLOAD split");
    assert_int_equal(count_lines(must_run("$VIEWER -p %d --duration 0.3 --format json", pid), "{"),
                     1);
    assert_int_equal(
        count_lines(must_run("$VIEWER -p %d --duration 0.3 -d 0.1 --format json", pid), "{"), 3);
    const char *csv = must_run("$VIEWER -p %d --duration 0.2 -d 0.1 --format csv -E 1 -s dso", pid);
    require(g_regex_match_simple(
        "^time,event,dso,percent,samples,weight,cores\n0.10,[a-z-]+,workload,.*\n0.20,.*\n$", csv,
        0, 0));
}

TEST(text_has_the_columns_of_the_screen_and_obeys_the_filters)
{
    needs_sampling();
    int pid = start_ready("$WORKLOAD split");
    const char *text = must_run("$VIEWER -p %d --duration 0.3 -ns comm,sym --comms splitter "
                                "--symbols 'hot_thirty, hot_other' --dsos $WORKLOAD",
                                pid);
    require(g_regex_match_simple("\n +Self +Samples +Cores +Thread +Symbol\n100.0% +\\d+ "
                                 "+0\\.\\d\\d  splitter  hot_thirty\n$",
                                 text, 0, 0));
    text = must_run("$VIEWER -p %d --duration 0.3 -K --comms splitter --percent-limit 50%%", pid);
    assert_contains(text, "hot_seventy");
    assert_lacks(text, "hot_thirty");
}

TEST(a_signal_ends_the_run_and_the_report_is_still_written)
{
    needs_sampling();
    static const int signals[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct child *viewer = start("exec $VIEWER -o $SCRATCH/out.json -- sh -c '$WORKLOAD brief "
                                     "100; echo ready; exec sleep 60'");
        kill(await_ready(viewer), signals[i]);
        succeeded(finish(viewer));
        require(sum_of(parse_report(read_file(scratch("out.json"))), "samples",
                       "symbol=hot_brief") > 50);
    }
    struct stat status;
    require(stat(scratch("out.json"), &status) == 0 && (status.st_mode & 0777) == 0600);
}

TEST(a_failed_run_leaves_an_earlier_file_alone)
{
    needs_sampling();
    scratch_file("kept.txt", "precious");
    assert_int_equal(run("$VIEWER -o $SCRATCH/kept.txt -- /nowhere/program").status, 1);
    assert_string_equal(must_run("cat $SCRATCH/kept.txt*"), "precious");
    assert_contains(run("$VIEWER -o /dev/full -- true").err, "No space left");
}

TEST(hostile_names_stay_text_in_every_format)
{
    needs_sampling();
    int pid = start_ready("$WORKLOAD hostile-name");
    const char *viewer = format("$VIEWER -p %d --duration 0.1 -s comm --format", pid);
    static const char cleaned[] = "=\\x1b[31m\\x0a\",\\xc2\\x9b\\xe2\\x82";
    assert_string_equal(
        json_object_get_string(member_at(report_of("%s json", viewer), "/events/0/rows/0/comm")),
        cleaned);
    assert_contains(must_run("%s csv", viewer), ",\"'=\\x1b[31m\\x0a\"\",\\xc2");
    const char *text = must_run("%s text", viewer);
    assert_contains(text, cleaned);
    assert_lacks(text, "\033");
}

TEST(a_dash_for_nothing_is_no_formula)
{
    needs_timing();
    assert_contains(must_run("$VIEWER --syscalls -s object,error --format csv -- true"), ",-,-,");
}

TEST(the_kernel_and_the_vdso_are_named)
{
    needs_root();
    require(share_of(report_of("$VIEWER --format json -F 4000 -U -- dd if=/dev/zero of=/dev/null "
                               "bs=64k count=200000"),
                     "dso=[kernel];symbol=[unknown]", "") < 1);
    struct json_object *report = report_of("$VIEWER --format json -p %d --duration 0.3",
                                           start_ready("$WORKLOAD read-clock"));
    require(sum_of(report, "samples", "dso=[vdso]") > 10);
    assert_lacks(json_text(report), "deleted or replaced");
}

TEST(counted_and_lost_samples_add_up_when_the_rings_overflow)
{
    needs_unprivileged_sampling();
    struct child *viewer = start("exec $UNPRIVILEGED $VIEWER --format json -F 4000 -m 1 -- sh -c "
                                 "'echo ready >&2; sleep 0.1; kill "
                                 "-STOP $PPID; $WORKLOAD brief 500; kill -CONT $PPID'");
    struct json_object *report = parse_report(succeeded(finish(viewer)));
    require(number_at(report, "/lost") > 1500);
    assert_near(number_at(report, "/lost") + number_at(report, "/events/0/samples"), 2000, 300);
    assert_contains(json_text(report), "samples were lost");
}

TEST(rates_are_kept_or_the_change_is_explained)
{
    needs_sampling();
    struct json_object *report =
        report_of("$VIEWER --format json -c 2000000 -- $WORKLOAD brief 100");
    assert_near(sum_of(report, "weight", ""), 2e6 * number_at(report, "/events/0/samples"), 0);
    assert_contains(must_run("$VIEWER -F 900000000 -- true"), "this kernel's maximum");
}

TEST(mistakes_get_their_cause_and_the_right_status)
{
    static const struct {
        const char *arguments, *message;
        int status;
    } cases[] = {
        {"--bogus", "unknown option --bogus", 2},
        {"-Y", "unknown option -Y", 2},
        {"-F", "needs HZ", 2},
        {"-F fast", "cannot be 'fast'", 2},
        {"-d 0", "cannot be '0'", 2},
        {"-d nan", "cannot be 'nan'", 2},
        {"-m 5X", "cannot be '5X'", 2},
        {"--format xml", "cannot be 'xml'", 2},
        {"-s sym,colour", "unknown sort key 'colour'", 2},
        {"-C 3-1", "not a list of CPUs", 2},
        {"-C 8000", "CPU 8000 is not online", 2},
        {"-p -5", "not a process id", 2},
        {"-p 99999999999", "not a process id", 2},
        {"-p 4194304", "there is no process 4194304", 1},
        {"-p no-such-name", "no process is named", 1},
        {"-t x", "not a thread id", 2},
        {"-u no-such-user", "there is no user", 2},
        {"-a -p 1", "only one of", 2},
        {"-F 1 -c 1", "not both", 2},
        {"1234", "unexpected argument", 2},
        {"-o /nowhere/file", "cannot write /nowhere/file", 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = run("$VIEWER %s", cases[i].arguments);
        assert_contains(outcome.err, cases[i].message);
        assert_int_equal(outcome.status, cases[i].status);
        assert_string_equal(outcome.out, "");
    }
}

TEST(another_users_process_is_refused_with_the_remedy)
{
    needs_root();
    needs_unprivileged_sampling();
    struct outcome outcome =
        run("$UNPRIVILEGED $VIEWER --duration 1 -p %d", start_ready("$WORKLOAD late"));
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "belongs to another user");
}

TEST(the_manual_has_every_option)
{
    g_auto(GStrv) words = g_strsplit_set(must_run("$VIEWER --help"), " \n", -1);
    const char *manual = read_file("docs/usage.md");
    require(g_strv_contains((const char *const *)words, "--pid"));
    for (char **word = words; *word; word++)
        if (g_str_has_prefix(*word, "--"))
            assert_contains(manual, *word);
}
