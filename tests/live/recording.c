/* What --record leaves behind when the run, the disk or the default event fails it. */
#include <signal.h>

#include "engine/formats/recorder.h"
#include "tests/support/fixtures.h"
#include "tests/support/stand_in.h"

#define IN_SCRATCH "cd $SCRATCH && export HOME=$SCRATCH && "
#define EARLIER "mkdir out; cd out; echo last >data; echo first >data.old; "

TEST(a_failed_run_leaves_both_earlier_recordings)
{
    static const char *const failures[] = {"-- ./missing", "-p 4194304", "-s nonsense -- true",
                                           "-o /dev/full -- true"};
    needs_sampling();
    must_run(IN_SCRATCH EARLIER "true");
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        require(run("cd $SCRATCH/out; $VIEWER --record data %s", failures[i]).status != 0);
        assert_string_equal(must_run("cd $SCRATCH/out; rm -f data.failed-*; cat data*; ls -A"),
                            "last\nfirst\ndata\ndata.old\n");
    }
    assert_string_equal(must_run("cd $SCRATCH/out; $VIEWER --record data -- true >/dev/null; "
                                 "cat data.old; head -c 8 data; ls -A"),
                        "last\nPERFILE2data\ndata.old\n");
}

TEST(a_recording_that_fills_the_disk_is_kept_beside_the_earlier_ones)
{
    needs_root();
    build_fixture("calls", "gcc", "calls.c", "");
    struct outcome outcome = run(
        IN_SCRATCH "mkdir small; unshare -m sh -c 'mount -t tmpfs -o size=256k tmpfs small; "
                   "cd small; " EARLIER "$VIEWER --record data -d 0.1 --syscalls -- sh -c \""
                   "until grep -q PERFILE2 data; do sleep 0.1; done; $SCRATCH/calls mix 20000\" "
                   ">/dev/null; echo $?; cat data data.old; "
                   "$VIEWER -i data.failed-* --stdio | grep -c \"was not finished\"'");
    assert_string_equal(outcome.out, "1\nlast\nfirst\n1\n");
    assert_contains(outcome.err, "cannot write all of data: No space left");
    assert_contains(outcome.err, "in data.failed-");
}

TEST(a_recording_does_not_follow_another_users_link)
{
    needs_root();
    struct outcome outcome =
        run(IN_SCRATCH EARLIER "ln -s data link; ln -s . folder; chown -h 65534 link folder; "
                               "for path in link folder/data; do $VIEWER --record $path -- true; "
                               "echo $?; done; cat data data.old");
    assert_string_equal(outcome.out, "1\n1\nlast\nfirst\n");
    assert_contains(outcome.err, "another user's symbolic link");
}

TEST(a_recording_without_stacks_has_none_that_are_cut)
{
    needs_sampling();
    build_fixture("spin", "gcc", "spin.c", "");
    must_run(IN_SCRATCH PROFILE "--record data -- ./spin 40");
    struct json_object *report = report_of("$VIEWER -i $SCRATCH/data --format json");
    expect_hot(report, "symbol=hidden_hot");
    assert_lacks(json_text(report), "are cut");
}

TEST(perf_finds_the_number_of_cpus_in_a_recording)
{
    needs_root();
    needs_program("perf");
    must_run(IN_SCRATCH "$VIEWER --record data -- true");
    struct outcome outcome = run(IN_SCRATCH "perf report -i data --header-only");
    assert_contains(outcome.out,
                    format("nrcpus online : %s", must_run("getconf _NPROCESSORS_ONLN")));
    assert_string_equal(outcome.err, "");
}

/* Records every system call of a busy process while the disk is stalled. */
static struct child *start_stalled(const char *options)
{
    needs_root();
    build_fixture("stall.so", "gcc", "stall.c", "-shared -fPIC");
    build_fixture("calls", "gcc", "calls.c", "");
    int busy = start("exec $SCRATCH/calls mix 1000000000")->pid;
    return start(IN_SCRATCH "mkfifo stall && ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
                            "STALL=stall LD_PRELOAD=./stall.so exec $VIEWER -p %d --record data "
                            "-d 0.1 --format json -s comm %s",
                 busy, options);
}

TEST(a_stalled_disk_costs_the_file_samples_that_it_counts_as_lost)
{
    struct child *viewer = start_stalled("-e raw_syscalls:sys_enter");
    await_output(viewer, "the disk does not keep up");
    must_run(": >$SCRATCH/stall");
    PATIENTLY ("the recording never appears")
        if (g_file_test(scratch("data"), G_FILE_TEST_EXISTS))
            break;
    kill(viewer->pid, SIGINT);
    double samples = 0, lost = 0;
    for (const char *line = succeeded(finish(viewer)); *line; line = strchr(line, '\n') + 1) {
        samples += number_at(parse_report(line), "/events/0/samples");
        lost += number_at(parse_report(line), "/lost");
    }
    struct json_object *file = report_of("$VIEWER -i $SCRATCH/data -s comm --format json");
    require(number_at(file, "/lost") > lost);
    assert_near(number_at(file, "/events/0/samples") + number_at(file, "/lost"), samples + lost, 0);
}

TEST(a_stalled_disk_stops_neither_reports_nor_a_signal)
{
    struct child *viewer = start_stalled("");
    await_output(viewer, "\"time\":0.5");
    kill(viewer->pid, SIGTERM);
    assert_int_equal(finish(viewer).status, 128 + SIGTERM);
}

/* Records to $SCRATCH/data from this process, and returns the whole run. With `reopens`, stacks are
 * turned on and off along the way. */
static const struct snapshot *record_here(struct capture_request request, bool reopens)
{
    struct error error = {0};
    struct source *source = engine_open_live(&request, &error);
    check(source, "%s", error.message);
    struct recorder *recorder = recorder_open(scratch("data"), source, &error);
    check(recorder, "%s", error.message);
    const struct engine_settings settings = {SECOND, FOREVER,
                                             .observer = recorder_observer(recorder)};
    struct engine *engine =
        test_keep(engine_start(source, &settings, NULL), (GDestroyNotify)engine_free);
    recorder_begin(recorder);
    for (int i = 1; reopens && i <= 6; i++) {
        g_usleep(100000);
        engine_want_stacks(engine, i % 2);
    }
    client_ask(engine_main_client(engine), &(struct query){.end = FOREVER, .span = FOREVER});
    const struct snapshot *snapshot = test_keep(client_answer(engine_main_client(engine), FOREVER),
                                                (GDestroyNotify)snapshot_free);
    engine_finish(engine);
    check(recorder_close(recorder, true, &error), "%s", error.message);
    return snapshot;
}

TEST(a_recording_pairs_nothing_across_a_reopening)
{
    needs_root();
    build_fixture("calls", "gcc", "calls.c", "");
    struct capture_request request = {
        .target.pids = format("%d", start("exec $SCRATCH/calls nap 100000")->pid),
        .events = {{"raw_syscalls:sys_enter,raw_syscalls:sys_exit"}, .count = 1},
        .duration = SECOND};
    const struct snapshot *live = record_here(request, true);
    struct json_object *file = report_of("$VIEWER -i $SCRATCH/data --format json");
    require(live->totals[2].samples > 0);
    assert_near(number_at(file, "/events/2/samples"), (double)live->totals[2].samples, 0);
    assert_near(sum_in(file, 2, "weight", ""), (double)live->totals[2].weight, 0);
}

TEST(a_recording_follows_a_silent_default_event_to_the_clock)
{
    needs_sampling();
    stand_in_silent_counters();
    struct capture_request request = {.target.pids = format("%d", start_ready("$WORKLOAD split")),
                                      .duration = 2 * SECOND};
    assert_contains(notes_of(record_here(request, false)), "gives no samples");
    struct json_object *report = report_of("$VIEWER -i $SCRATCH/data --format json");
    assert_string_equal(json_object_get_string(member_at(report, "/events/0/name")), "cpu-clock");
    require(sum_of(report, "cores", "") > 0);
}
