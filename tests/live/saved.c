/* Snapshots, recordings and the flight recorder. */
#include <signal.h>
#include <stdlib.h>

#include "tests/support/fixtures.h"
#include "tests/support/tmux.h"

#define IN_SCRATCH "cd $SCRATCH && export HOME=$SCRATCH && "

static void needs_perf(void)
{
    needs_root();
    needs_program("perf");
    build_fixture("paths", "gcc", "paths.c", "-g -fno-omit-frame-pointer");
}

/* perf's own counts, for the program's functions and the kernel's hottest. */
static void expect_perfs_counts(const char *file)
{
    struct json_object *report =
        report_of(IN_SCRATCH "$VIEWER -i %s --format json --no-children", file);
    g_auto(GStrv) lines = g_strsplit(
        must_run(IN_SCRATCH "perf report -i %s --stdio -q -g none --no-children -F sample,dso,sym "
                            "-t ';' | awk 'NF == 0 && seen { exit } NF { seen = 1; print }'",
                 file),
        "\n", -1);
    double compared = 0, all = 0;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ";", 3);
        if (g_strv_length(fields) < 3)
            continue;
        const char *dso = g_strstrip(fields[1]), *symbol = g_strstrip(fields[2]) + strlen("[.] ");
        double samples = strtod(fields[0], NULL);
        all += samples;
        if (!g_str_equal(dso, "paths") && !g_str_equal(symbol, "do_syscall_64"))
            continue;
        if (!strchr(symbol, '@') && !g_str_has_prefix(symbol, "0x"))
            assert_near(sum_of(report, "samples", format("symbol=%s", symbol)), samples, 0);
        compared += samples;
    }
    require(compared > 100);
    assert_near(number_at(report, "/events/0/samples"), all, 0);
}

TEST(counts_from_perfs_recordings_equal_perfs_own)
{
    static const char *const ways[] = {
        "-o data", "-g -z -o data", "--call-graph dwarf -m 8M -o data",
        "-e cpu-clock,page-faults --buildid-mmap -o data", "-g -o - >data"};
    needs_perf();
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        must_run(IN_SCRATCH "perf record -q -B -N -F 4000 %s -- sh -c './paths plain 80 >&2; "
                            "./paths calling 30 >&2'",
                 ways[i]);
        expect_perfs_counts("data");
        if (strstr(ways[i], "-g "))
            assert_contains(must_run(IN_SCRATCH "$VIEWER -i data --format folded --no-inline"),
                            ";main;plain;");
        if (strstr(ways[i], "dwarf"))
            assert_contains(must_run(IN_SCRATCH "$VIEWER -i data --format folded --no-inline"),
                            "main;plain;right;leaf ");
    }
    assert_string_equal(must_run(IN_SCRATCH "cat data | $VIEWER -i - --format csv"),
                        must_run(IN_SCRATCH "$VIEWER -i data --format csv"));
}

TEST(tracepoints_keep_their_fields_in_both_directions)
{
    needs_perf();
    build_fixture("calls", "gcc", "calls.c", "");
    static const char *const ways[] = {"perf record -q -B -N -o data",
                                       "perf record -q -B -N -o - >data", "$VIEWER --record data"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        /* perf mounts tracefs where it is missing. */
        must_run(IN_SCRATCH "unshare -m sh -c '%s -e raw_syscalls:sys_enter,raw_syscalls:sys_exit "
                            "-- ./calls mix 1000'",
                 ways[i]);
        struct json_object *report = report_of("$VIEWER -i $SCRATCH/data -s id --format json");
        assert_near(sum_of(report, "samples", "syscall=getppid"), 500, 0);
        assert_near(sum_in(report, 2, "samples", "syscall=getsid"), 200, 0);
    }
    assert_contains(must_run(IN_SCRATCH "unshare -m perf script -i data"),
                    "raw_syscalls:sys_enter: NR ");
}

TEST(perf_reads_a_recording_that_holds_only_the_target)
{
    needs_perf();
    start_ready("$WORKLOAD split");
    scratch_file("data", "earlier");
    const char *live =
        must_run(IN_SCRATCH "$VIEWER -F 4000 --record data --format json -- ./paths plain 200");
    assert_string_equal(
        must_run(IN_SCRATCH "cat data.old; stat -c ' %%a' data; grep -c -a splitter data || :"),
        "earlier 600\n0\n");
    expect_perfs_counts("data");
    assert_near(number_at(report_of("$VIEWER -i $SCRATCH/data --format json"), "/events/0/samples"),
                number_at(parse_report(live), "/events/0/samples"), 0);
    const char *raw = must_run(IN_SCRATCH "perf report -i data -D | grep PERF_RECORD_[TC]");
    require(strstr(raw, "THREAD_MAP") && strstr(raw, "CPU_MAP") && strstr(raw, "COMM"));
    build_fixture("paths", "gcc", "paths.c", "-fomit-frame-pointer");
    must_run(IN_SCRATCH "$VIEWER -g --record data -- ./paths plain 100");
    require(g_regex_match_simple(" leaf\n.* right\n.* plain\n.* main\n",
                                 must_run(IN_SCRATCH "perf script -i data -F ip,sym"), 0, 0));
}

TEST(a_recording_cut_by_a_kill_opens_and_says_so)
{
    needs_sampling();
    struct child *viewer = start("exec $VIEWER -p %d --record $SCRATCH/data -d 0.2 --format json",
                                 start_ready("$WORKLOAD split"));
    await_output(viewer, "\"time\":0.6");
    kill(viewer->pid, SIGKILL);
    finish(viewer);
    struct json_object *report =
        report_of("truncate -s -11 $SCRATCH/data; $VIEWER -i $SCRATCH/data --format json");
    expect_hot(report, "symbol=hot_*");
    assert_contains(json_text(report), "the recording was not finished");
}

TEST(a_snapshot_gives_the_same_reports_without_the_binaries)
{
    static const char *const reports[] = {
        "--format json", "--format folded", "-s pid,tid,cpu --format csv",
        "-s srcline,sym -K --format csv", "-d 0.1 -s comm --format json --time 0,0.1"};
    needs_sampling();
    build_fixture("paths", "gcc", "paths.c", "-g");
    must_run(IN_SCRATCH "$VIEWER -g -F 4000 --record data -- sh -c './paths sorting 150; ./paths "
                        "huge 50'; $VIEWER -i data -o first.pb.gz");
    const char *before[G_N_ELEMENTS(reports)];
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++)
        before[i] = must_run(IN_SCRATCH "$VIEWER -i data %s", reports[i]);
    must_run(IN_SCRATCH "rm paths data; $VIEWER -i first.pb.gz -o second.pb.gz");
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        require(strlen(before[i]) > 100);
        assert_string_equal(must_run(IN_SCRATCH "$VIEWER -i second.pb.gz %s", reports[i]),
                            before[i]);
    }
}

TEST(a_snapshot_of_the_first_version_opens_whole)
{
    static const char *const reports[] = {"-s dso,sym", "-s tid,cpu -d 0.1", "-s srcline", "-s id"};
    GString *all = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++)
        g_string_append(all, must_run("$VIEWER -i tests/fixtures/snapshot-1.pb.gz %s --format json",
                                      reports[i]));
    char **actual = test_keep(g_strsplit(test_keep(g_string_free(all, FALSE), g_free), "\n", -1),
                              (GDestroyNotify)g_strfreev);
    char **expected = test_keep(g_strsplit(read_file("tests/fixtures/snapshot-1.jsonl"), "\n", -1),
                                (GDestroyNotify)g_strfreev);
    assert_int_equal(g_strv_length(actual), g_strv_length(expected));
    for (size_t i = 0; *expected[i]; i++)
        assert_string_equal(json_text(member_at(parse_report(actual[i]), "/events")),
                            json_text(member_at(parse_report(expected[i]), "/events")));
}

TEST(go_reads_our_snapshots_and_we_read_its_profiles)
{
    needs_sampling();
    needs_program("go");
    build_fixture("lined", "gcc", "spin.c", "-g");
    const char *go = format("GOCACHE=%s GOFLAGS= go", built("go-cache"));
    const char *top = must_run("$VIEWER -g -o $SCRATCH/ours.pb.gz -- $SCRATCH/lined 100; %s tool "
                               "pprof -top -tagfocus comm=lined $SCRATCH/ours.pb.gz",
                               go);
    require(g_regex_match_simple(
        "ms +\\d\\d+(\\.\\d+)?% .* inlined_square \\(inline\\)\n(.*\n)*.* main\n", top, 0, 0));
    struct json_object *report = report_of(
        "%s build -o $SCRATCH/go tests/fixtures/spin.go && OWN_PROFILE=$SCRATCH/theirs $SCRATCH/go "
        "&& $VIEWER -i $SCRATCH/theirs --format json",
        go);
    require(sum_of(report, "percent", "symbol=main.(*mill).grind") > 70 &&
            sum_of(report, "total_percent", "symbol=main.main") > 70 &&
            sum_of(report, "cores", "") > 0.1);
}

TEST(folded_stacks_open_however_they_were_saved)
{
    static const char clean[] = "app;main;parse 30\napp;main;std::sort<a, b>(int) 70\n";
    static const char *const forms[] = {
        clean,
        "\xef\xbb\xbf"
        "app;main;parse 30\r\n\r\n# note\r\napp;main;std::sort<a, b>(int)\t70 ",
        "app;main;parse 10\rapp;main;std::sort<a, b>(int)  70.0\rapp;main;parse 20\r"};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        assert_string_equal(must_run("$VIEWER -i %s --format folded", scratch_file("in", forms[i])),
                            clean);
    assert_string_equal(must_run("gzip <$SCRATCH/in | $VIEWER -i - --format folded"), clean);
    assert_contains(must_run("$VIEWER -i $SCRATCH/in --format script"),
                    " parse (-)\n\t               0 main (-)\n");
}

TEST(bad_files_are_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"echo hello", "is not perf.data, pprof or folded stacks"},
        {"printf '# a\\nb\\n'", "line 2"},
        {"true", "no stacks"},
        {"printf 'PERFILE2 and little else'", "header is damaged"},
        {"head -c 600 tests/fixtures/snapshot-1.pb.gz", "cut short"},
        {"zcat tests/fixtures/snapshot-1.pb.gz | head -c -9", "damaged or cut short"},
        {"zcat tests/fixtures/snapshot-1.pb.gz | sed 's/\"version\":1/\"version\":9/'",
         "from a later viewer"},
        {"seq -s';' 9000 | sed 's/$/ 1/'", "limit of 8192 frames"},
        {"printf '\\0\\0\\0\\0\\3\\0\\0\\0\\0\\0\\0\\0'", "gperftools"},
        {"echo 'a;b 1' | iconv -t UTF-16", "UTF-16"},
        {"head -c 300 /bin/sh", "is not perf.data"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = run("%s >$SCRATCH/bad; $VIEWER -i $SCRATCH/bad", cases[i][0]);
        assert_contains(outcome.err, cases[i][1]);
        assert_int_equal(outcome.status, 1);
    }
}

TEST(a_baseline_from_another_build_ranks_by_change)
{
    needs_sampling();
    build_fixture("old", "gcc", "paths.c", "-O1");
    build_fixture("new", "gcc", "paths.c", "");
    must_run(IN_SCRATCH "$VIEWER -o old.pb.gz -- ./old plain 200");
    struct json_object *report = report_of(
        IN_SCRATCH "$VIEWER --baseline old.pb.gz -s sym --format json -- ./new clocking 200");
    const double seconds = 0.2;
    assert_contains(json_text(report), "\"seconds\"");
    require(number_at(report, "/events/0/rows/0/change") > 0.3 * seconds &&
            number_at(report, "/events/0/rows/0/clear") == 1);
    require(sum_of(report, "change", "symbol=leaf") < -0.1 * seconds &&
            sum_of(report, "samples", "symbol=leaf") == 0);
}

TEST(the_flight_recorder_saves_on_a_trigger_and_on_a_signal_and_keeps_few)
{
    needs_sampling();
    int pid = start_ready("$WORKLOAD late");
    struct child *viewer =
        start("exec $VIEWER -p %d -d 0.1 --trigger 'cpu > 40%%' --keep 2 -o $SCRATCH/flights", pid);
    PATIENTLY ("it never starts")
        if (run("grep -q viewer-reader /proc/%d/task/*/comm", viewer->pid).status == 0)
            break;
    for (int i = 0; i < 2; i++) {
        kill(viewer->pid, SIGUSR1);
        await_output(viewer, i ? "\n/" : "\n");
    }
    kill(pid, SIGUSR1);
    g_auto(GStrv) saved = g_strsplit(g_strchomp(succeeded(finish(viewer))), "\n", -1);
    assert_int_equal(g_strv_length(saved), 3);
    assert_string_equal(must_run("ls -A $SCRATCH/flights | wc -l"), "2\n");
    expect_hot(report_of("$VIEWER -i %s --format json", saved[2]), "symbol=hot_*");
}

TEST(a_full_disk_is_an_error_and_leaves_earlier_files_whole)
{
    needs_root();
    struct outcome outcome =
        run(IN_SCRATCH "mkdir small; unshare -m sh -c 'mount -t tmpfs -o size=8k tmpfs small; cd "
                       "small; echo whole | tee a.pb.gz >b; "
                       "$VIEWER -o a.pb.gz -- true; echo $?; $VIEWER --record b -- true "
                       ">/dev/null; echo $?; cat a.pb.gz b; ls -A'");
    assert_string_equal(outcome.out, "1\n1\nwhole\nwhole\na.pb.gz\nb\n");
    require(g_regex_match_simple("a.pb.gz: No space left(.*\n)+.*all of b: No space left",
                                 outcome.err, 0, 0));
}

TEST(a_key_saves_without_overwriting_and_the_file_opens_on_screen)
{
    needs_sampling();
    tmux_start(80, 24);
    tmux_enter(format("cd $SCRATCH; $VIEWER -p %d", start_ready("$WORKLOAD split")));
    tmux_await("hot_other");
    tmux("send-keys s s s q");
    tmux_expect_restored(0);
    assert_string_equal(must_run("stat -c %%a $SCRATCH/viewer-*.pb.gz"), "600\n600\n600\n");
    tmux_enter("clear; $VIEWER -i $(ls viewer-*.pb.gz | head -n 1)");
    const char *shown = tmux_await("hot_other");
    check(g_regex_match_simple(":\\d\\d[.\\d]*-\\d\\d:", shown, 0, 0),
          "no range of clock times in %s", shown);
}
