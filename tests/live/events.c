#include <sys/syscall.h>

#include "tests/support/fixtures.h"
#include "tests/support/tmux.h"

#define COUNT "$VIEWER --format json "
#define THREE                                                                                      \
    "-e syscalls:sys_enter_getppid,syscalls:sys_enter_getpgid -e syscalls:sys_enter_getsid "

static void needs_tracepoints(void)
{
    needs_root();
    if (!*must_run("$VIEWER --list syscalls:sys_enter_getppid"))
        test_skip("needs the kernel's tracepoints for system calls");
    build_fixture("calls", "gcc", "calls.c", "-no-pie");
}

TEST(every_occurrence_of_each_event_is_counted_and_no_mount_is_left)
{
    needs_tracepoints();
    const char *mounts = must_run("grep -c trace /proc/self/mounts || :");
    struct json_object *report = report_of(COUNT THREE "-e cpu-clock -- $SCRATCH/calls mix 100000");
    assert_near(number_at(report, "/events/0/samples"), 50000, 0);
    assert_near(number_at(report, "/events/1/samples"), 30000, 0);
    assert_near(number_at(report, "/events/2/samples"), 20000, 0);
    require(number_at(report, "/events/3/samples") > 0 && number_at(report, "/lost") == 0);
    assert_string_equal(must_run("grep -c trace /proc/self/mounts || :"), mounts);
    const char *text =
        must_run("$VIEWER -e 'syscalls:sys_enter_getp[pg]id' -s comm -- $SCRATCH/calls mix 10");
    require(g_regex_match_simple(
        "sys_enter_getpgid +sys_enter_getppid +Rate/s +Thread\n +100.0% +100.0% ", text, 0, 0));
}

TEST(fields_are_keys_filters_and_weights)
{
    needs_tracepoints();
    struct json_object *report = report_of(
        COUNT "-e raw_syscalls:sys_enter --filter 'id != %d' -s comm,id -- $SCRATCH/calls mix 1000",
        SYS_getsid);
    assert_near(sum_of(report, "samples", format("comm=calls;id=%d;syscall=getppid", SYS_getppid)),
                500, 0);
    assert_near(sum_of(report, "samples", "syscall=getsid"), 0, 0);
    report = report_of(
        COUNT "-e syscalls:sys_enter_write --weight count -s fd -- $SCRATCH/calls scribble 1000");
    assert_near(sum_of(report, "weight", "fd=99"), 49500, 0);
    report = report_of(COUNT "-e sched:sched_process_exec -s filename,field.pid -- sh -c "
                             "'$SCRATCH/calls; $SCRATCH/calls'");
    assert_near(sum_of(report, "samples", "filename=*/calls"), 2, 0);
    assert_near(number_at(report_of(COUNT THREE "-c 100 -- $SCRATCH/calls mix 100000"),
                          "/events/0/samples"),
                500, 2);
}

TEST(endless_values_end_in_one_row)
{
    needs_tracepoints();
    struct json_object *report =
        report_of(COUNT "-e syscalls:sys_enter_lseek -s offset -E 1 -- $SCRATCH/calls seek 100000");
    assert_near(number_at(report, "/events/0/samples") + number_at(report, "/lost"), 100000, 0);
    assert_near(sum_of(report, "samples", "offset=[other]") + number_at(report, "/lost"),
                100000 - 65536, 0);
}

TEST(under_overload_counted_plus_lost_is_the_truth_and_names_recover)
{
    needs_tracepoints();
    /* The second program starts while viewer is stopped and its rings are full. */
    scratch_file("storm", "cd $SCRATCH; cp calls later; sleep 0.1; kill -STOP $PPID; taskset 1 "
                          "./calls mix 50000; taskset 2 ./calls mix 50000\n"
                          "(sleep 0.05; kill -CONT $PPID) & exec ./later nap 300");
    struct json_object *report =
        report_of(COUNT THREE "-m 1 -- sh $SCRATCH/storm 2>&1 | grep '^{'");
    double counted = number_at(report, "/events/0/samples") +
                     number_at(report, "/events/1/samples") +
                     number_at(report, "/events/2/samples");
    require(number_at(report, "/lost") > 50000);
    assert_near(counted + number_at(report, "/lost"), 100000 + 1,
                1); /* the shell calls getppid too */
    const char *reports = must_run(COUNT THREE "-e syscalls:sys_enter_clock_nanosleep -m 1 -d 0.2 "
                                               "-s comm,dso -- sh $SCRATCH/storm | tail -n 2");
    assert_near(sum_in(parse_report(reports), 3, "percent", "comm=later;dso=libc*"), 100, 0);
}

TEST(viewers_own_calls_are_no_events)
{
    needs_tracepoints();
    struct child *viewer =
        start("exec " COUNT "-a -e raw_syscalls:sys_enter -s pid -m 1 -d 0.3 --duration 0.3");
    assert_near(
        sum_of(parse_report(succeeded(finish(viewer))), "samples", format("pid=%d", viewer->pid)),
        0, 0);
}

TEST(latency_has_its_percentiles_and_histogram)
{
    needs_tracepoints();
    struct json_object *report = report_of(COUNT "--syscalls -- $SCRATCH/calls nap 100");
    assert_near(sum_in(report, 2, "samples", "syscall=*nanosleep"), 100, 0);
    assert_near(sum_in(report, 2, "p50_ns", "syscall=*nanosleep"), 2.4e6, 0.4e6);
    assert_near(sum_in(report, 2, "p99_ns", "syscall=*nanosleep"), 50e6, 10e6);
    require(number_at(report, "/events/2/rows/0/max_ns") >=
            number_at(report, "/events/2/rows/0/p99_ns"));
    require(number_at(report, "/events/2/rows/0/histogram/8") >= 2);
}

TEST(probes_count_calls_and_returns_and_do_not_break_forks)
{
    needs_tracepoints();
    if (!*must_run("$VIEWER --list uprobe:"))
        test_skip("needs uprobes");
    struct json_object *report =
        report_of(COUNT "-e uprobe:$SCRATCH/calls:probed,uretprobe:$SCRATCH/calls:probed -- "
                        "$SCRATCH/calls probed 1000");
    assert_near(sum_of(report, "samples", "symbol=probed"), 1000, 0);
    assert_near(sum_in(report, 2, "samples", "symbol=probed"), 1000, 0);
    assert_near(
        sum_of(report_of(COUNT "-e uprobe:$SCRATCH/calls:probed -- $SCRATCH/calls spawn 20"),
               "samples", ""),
        20, 0);
    assert_near(sum_of(report_of(COUNT "-e uprobe:libc:lseek -- $SCRATCH/calls seek 77"), "samples",
                       "dso=libc*"),
                77, 0);
}

TEST(a_breakpoint_counts_writes)
{
    needs_tracepoints();
    struct outcome outcome = run(COUNT "-e mem:0x$(nm $SCRATCH/calls | sed -n 's/ B "
                                       "watched//p')/8:w:u -- $SCRATCH/calls probed 123");
    if (strstr(outcome.err, "cannot be sampled") || strstr(outcome.err, "no more breakpoints"))
        test_skip("needs hardware breakpoints");
    assert_near(sum_of(parse_report(succeeded(outcome)), "samples", "symbol=probed"), 123, 0);
}

TEST(mistakes_about_events_get_their_cause)
{
    static const char *const cases[][2] = {
        {"-e sched:sched_swich", "nearest is sched:sched_switch"},
        {"-e sched_switch", "nearest is sched:sched_switch"},
        {"-e sched:sched_switch --filter 'nonsense > 1'", "does not accept the filter"},
        {"-e cs --filter 'a == 1'", "needs a tracepoint"},
        {"-e sched:sched_switch -s next", "next_comm"},
        {"-e sched:sched_switch --weight next_comm", "next_prio"},
    };
    needs_tracepoints();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = run("$VIEWER %s -- true", cases[i][0]);
        assert_contains(outcome.err, cases[i][1]);
        assert_int_equal(outcome.status, 2);
    }
}

TEST(the_screen_shows_calls_by_name_and_streams_events)
{
    needs_tracepoints();
    tmux_start(100, 30);
    tmux_enter("$VIEWER -e raw_syscalls:sys_enter,raw_syscalls:sys_exit -s id -g -d 0.1 -- "
               "$SCRATCH/calls nap 20000");
    assert_contains(tmux_await("nanosleep"), "p99");
    tmux("send-keys f f");
    tmux_await("args[0]");
    tmux("send-keys e / e n t e r Enter");
    assert_lacks(tmux_await("sys_enter id="), "sys_exit");
    tmux("send-keys Enter");
    assert_contains(tmux_await("←  main"), "paused");
    tmux("send-keys Escape q");
    tmux_expect_restored(0);
}
