#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/events/tracepoints.h"
#include "engine/host/proc.h"
#include "tests/support/fixtures.h"

#define COUNT "$VIEWER --format json "

enum { CALLS = 12, NAP = 2000000 /* as in the fixture, in nanoseconds */ };
enum { ENTRIES, EXITS, LATENCY };

static void build_exits(const char *compiler, const char *options)
{
    needs_uprobes();
    build_fixture("exits", compiler, "exits.c",
                  format("tests/fixtures/exits_twin.c -pthread %s", options));
}

static struct outcome time_function(const char *function, const char *options, const char *argument)
{
    return run(COUNT "-e 'uprobe:%s:%s,uretprobe:%s:%s' %s -- $SCRATCH/exits %s", scratch("exits"),
               function, scratch("exits"), function, options, argument);
}

static struct json_object *expect_counts(struct outcome outcome, int entries, int exits)
{
    struct json_object *report = parse_report(succeeded(outcome));
    check(sum_in(report, ENTRIES, "samples", "") == entries &&
              sum_in(report, EXITS, "samples", "") == exits &&
              sum_in(report, LATENCY, "samples", "") == exits,
          "expected %d entries and %d exits in %s", entries, exits, json_text(report));
    return report;
}

/* The time lies between what the calls slept and what their caller saw. */
static void expect_timed(const char *function, int entries, int naps)
{
    struct outcome outcome = time_function(function, "", function);
    struct json_object *report = expect_counts(outcome, entries, CALLS);
    double time = sum_in(report, LATENCY, "weight", ""), seen = strtod(outcome.err, NULL);
    check(time >= (double)naps * NAP && time <= seen, "%s took %g ns, and its caller saw %g",
          function, time, seen);
}

static void expect_every_exit(const char *compiler, const char *options)
{
    build_exits(compiler, options);
    expect_timed("by_tail_call", CALLS, CALLS);
    expect_timed("by_library", CALLS, CALLS);
    expect_timed("by_switch", CALLS, 1);
    expect_timed("by_cold_part", CALLS, CALLS);
}

TEST(a_call_is_timed_to_its_end_however_gcc_leaves_it)
{
    expect_every_exit("gcc", "");
}

TEST(a_call_is_timed_to_its_end_however_clang_leaves_it)
{
    expect_every_exit("clang", "-Os -fno-pic -no-pie");
}

TEST(a_call_is_timed_to_its_end_in_a_32_bit_program)
{
    if (run("echo 'int main(){}' | gcc -m32 -xc - -o $SCRATCH/narrow && $SCRATCH/narrow").status)
        test_skip("needs 32-bit programs");
    expect_every_exit("gcc", "-m32");
}

TEST(an_exit_is_paired_only_with_its_own_entry)
{
    build_exits("gcc", "");
    expect_timed("by_longjmp", 2 * CALLS, CALLS);
    expect_timed("in_fiber", CALLS, CALLS);
}

TEST(odd_functions_count_once_for_each_call)
{
    build_exits("gcc", "");
    expect_counts(time_function("empty", "", ""), CALLS, CALLS);
    expect_counts(time_function("count_down", "", ""), CALLS, CALLS);
    expect_counts(time_function("twin", "", ""), 2 * CALLS, 2 * CALLS);
    assert_contains(
        json_text(expect_counts(time_function("by_pointer", "", "by_pointer"), CALLS, CALLS)),
        "timed only up to that jump");
    struct outcome refused = time_function("_start", "", "");
    assert_contains(refused.err, "it never returns");
    assert_int_not_equal(refused.status, 0);
}

TEST(exceptions_pass_through_a_timed_function_of_any_cxx_name)
{
    needs_uprobes();
    build_fixture("exits", "clang++", "exits.cc", "");
    expect_counts(time_function("till::pay(int, int)", "", ""), 30, 20);
    expect_counts(time_function("till::pay", "", ""), 60, 50);
}

TEST(go_functions_are_timed_while_their_stacks_move)
{
    needs_uprobes();
    needs_program("go");
    static const char *const options[] = {"", "-ldflags=-s"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        must_run("GOCACHE=%s GOFLAGS= go build %s -o $SCRATCH/exits tests/fixtures/exits.go",
                 built("go-cache"), options[i]);
        struct json_object *report = expect_counts(time_function("main.descend", "", ""), 200, 200);
        require(sum_in(report, LATENCY, "weight", "") >= 200.0 * NAP);
    }
}

TEST(a_recording_of_probes_has_only_their_occurrences)
{
    build_exits("gcc", "");
    succeeded(time_function("by_tail_call", "--record $SCRATCH/data", "by_tail_call"));
    expect_counts(run(COUNT "-i $SCRATCH/data"), CALLS, CALLS);
    needs_program("perf");
    assert_int_equal(
        strtol(must_run("perf script -i $SCRATCH/data -F event | grep -c probe:"), NULL, 10),
        2 * CALLS);
}

static bool is_defined_by(int pid)
{
    int file = tracepoints_open_definitions();
    require(file >= 0);
    char *text = test_keep(proc_read("/proc/self/fd/%d", file), g_free);
    close(file);
    return text && strstr(text, format("_%d_", pid));
}

TEST(a_probe_is_in_the_target_alone_and_goes_with_a_killed_viewer)
{
    build_exits("gcc", "");
    struct child *target = start("exec $SCRATCH/exits watch"),
                 *bystander = start("exec $SCRATCH/exits watch");
    await_ready(bystander);
    struct child *viewer =
        start("exec " COUNT "-e uprobe:exits:at_once -p %d --duration 100", await_ready(target));
    await_output(target, "probed");
    g_usleep(50000);
    assert_lacks(read_file(bystander->out_path), "probed");
    require(is_defined_by(viewer->pid));
    kill(viewer->pid, SIGKILL);
    PATIENTLY ("the probe is still defined")
        if (!is_defined_by(viewer->pid))
            break;
}

TEST(a_probe_goes_on_the_file_that_each_process_runs)
{
    build_exits("gcc", "");
    int replaced = start_ready("$SCRATCH/exits watch");
    must_run("cd $SCRATCH && cp exits new && mv new exits");
    int contained =
        start_ready("unshare -m sh -c 'cd $SCRATCH && exec 3<exits && mount -t tmpfs none . "
                    "&& cat <&3 >$SCRATCH/exits && chmod +x $SCRATCH/exits && "
                    "exec $SCRATCH/exits watch'");
    struct json_object *report =
        report_of(COUNT "-e uprobe:$SCRATCH/exits:at_once -s pid -p %d,%d --duration 0.5", replaced,
                  contained);
    require(sum_of(report, "samples", format("pid=%d", replaced)) > 0);
    require(sum_of(report, "samples", format("pid=%d", contained)) > 0);
    assert_contains(must_run(COUNT "-e uprobe:$SCRATCH/exits:at_once -- true"), "does not load");
}

TEST(a_probe_goes_on_the_library_that_a_command_will_load)
{
    needs_uprobes();
    must_run("mkdir $SCRATCH/near $SCRATCH/far");
    build_fixture("near/libtwin.so", "gcc", "exits_twin.c", "-shared -fPIC");
    build_fixture("far/libtwin.so", "gcc", "exits_twin.c", "-shared -fPIC");
    build_fixture("exits", "gcc", "exits.c", "-L$SCRATCH/near -ltwin '-Wl,-rpath,$ORIGIN/near'");
    static const char *const settings[] = {"", "LD_LIBRARY_PATH=$SCRATCH/far"};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        struct json_object *report =
            report_of("%s " COUNT "-e uprobe:libtwin:twin -- $SCRATCH/exits", settings[i]);
        assert_near(sum_of(report, "samples", ""), CALLS, 0);
        assert_lacks(json_text(report), "does not load");
    }
    assert_contains(must_run("LD_LIBRARY_PATH=$SCRATCH/far " COUNT
                             "-e uprobe:libtwin:twin -- env -i $SCRATCH/exits"),
                    "near/libtwin.so, which has no probe");
}

static void needs_tracepoint(const char *name)
{
    needs_root();
    if (!*must_run("$VIEWER --list %s", name))
        test_skip(format("needs %s", name));
}

TEST(a_negative_argument_of_a_system_call_keeps_its_sign)
{
    needs_tracepoint("syscalls:sys_enter_openat");
    struct json_object *report = report_of(COUNT "-e syscalls:sys_enter_openat -s dfd -- true");
    require(sum_of(report, "samples", "dfd=-100") > 0);
}

TEST(a_tracepoint_that_adds_amounts_is_sampled_once_each_time)
{
    needs_tracepoint("sched:sched_stat_runtime");
    static const char *const options[] = {"", "-c 1000"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        succeeded(run("$VIEWER -e sched:sched_stat_runtime %s --record $SCRATCH/data -- $WORKLOAD "
                      "brief 20",
                      options[i]));
        /* Repeated samples would each have the whole run time in their field. */
        double periods = sum_of(report_of(COUNT "-i $SCRATCH/data"), "weight", ""),
               fields = sum_of(report_of(COUNT "-i $SCRATCH/data --weight runtime"), "weight", "");
        require(periods > 0);
        assert_near(fields, periods, 0);
    }
}

TEST(a_clock_faster_than_the_kernel_runs_it_is_capped)
{
    needs_sampling();
    static const char *const ways[] = {"-e cpu-clock -c 100", "-e task-clock/period=9999/",
                                       "-e cpu-clock/freq=100001/"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        struct json_object *report = report_of(COUNT "%s -- $WORKLOAD brief 20", ways[i]);
        double samples = sum_of(report, "samples", "");
        require(samples > 0 && sum_of(report, "weight", "") >= 50000 * samples);
        assert_contains(json_text(report), "this kernel's maximum");
    }
}
