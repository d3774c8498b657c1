#include <signal.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/host/proc.h"
#include "tests/support/ledger.h"
#include "tests/support/reports.h"

#define JSON "$VIEWER --format json -F 4000 "

static int thread_named(int pid, const char *name)
{
    g_autoptr(GArray) tids = proc_threads(pid);
    for (size_t i = 0; i < tids->len; i++)
        if (g_strcmp0(test_keep(proc_name(pid, ids_at(tids, i)), g_free), name) == 0)
            return ids_at(tids, i);
    test_fail(__FILE__, __LINE__, "no thread is named %s", name);
}

/* Expects the split in a run that is long enough for a round more or less not to matter. */
static struct json_object *watch_split(const char *viewer, int pid)
{
    const char *splitter = format("tid=%d;cpu=0;symbol=hot_*", thread_named(pid, "splitter"));
    struct json_object *report =
        report_with(3000, splitter, 1000, format("%s -s pid,tid,cpu,sym", viewer));
    assert_near(share_of(report, "symbol=hot_seventy", splitter), 70, 2);
    assert_near(share_of(report, "symbol=hot_thirty", splitter), 30, 2);
    assert_near(share_of(report, format("pid=%d;comm=splitter;cpu=0", pid), "symbol=hot_seventy"),
                100, 0);
    assert_near(number_at(report, "/lost"), 0, 0);
    return report;
}

TEST_BOTH_WAYS(a_known_split_comes_out_on_the_right_thread_and_cpu)
{
    needs_two_cpus();
    int pid = start_ready("%s $WORKLOAD split", as);
    struct json_object *report = watch_split(format("%s " JSON "-p %d", as, pid), pid);
    assert_near(share_of(report, "comm=other;cpu=1", "symbol=hot_other"), 100, 0);
    assert_near(share_of(report, format("pid=%d", pid), ""), 100, 0);
    assert_near(number_at(report_of("%s " JSON "-p %d --duration 0.1", as, pid), "/duration"), 0.1,
                0);
}

TEST_BOTH_WAYS(all_that_may_be_seen_is_the_default)
{
    needs_two_cpus();
    int pid = start_ready("%s $WORKLOAD split", as);
    struct json_object *report = watch_split(format("%s " JSON, as), pid);
    assert_near(sum_of(report, "samples", "pid=0;symbol=*default_idle*"), 0, 0);
    assert_near(sum_of(report, "samples", "pid=0;symbol=*_halt"), 0, 0);
}

TEST_BOTH_WAYS(threads_cpus_and_names_narrow_the_target)
{
    needs_two_cpus();
    int pid =
        start_ready("%s sh -c 'cp $WORKLOAD $SCRATCH/named-%d && exec $SCRATCH/named-%d split'", as,
                    getpid(), getpid());
    struct json_object *report = report_with(
        100, "", 200, format("%s " JSON "-t %d -s comm", as, thread_named(pid, "splitter")));
    assert_near(share_of(report, "comm=splitter", ""), 100, 0);
    report =
        report_with(100, "", 200, format("%s " JSON "-p named-%d -C 1 -s comm,cpu", as, getpid()));
    assert_near(share_of(report, "comm=other;cpu=1", ""), 100, 0);
}

TEST(a_user_target_leaves_other_users_out)
{
    needs_root();
    int theirs = start_ready("$UNPRIVILEGED $WORKLOAD split");
    start_ready("$WORKLOAD split");
    struct json_object *report = report_of(JSON "-u %ld --duration 0.4 -s pid", proc_owner(theirs));
    assert_near(share_of(report, format("pid=%d", theirs), ""), 100, 0);
}

TEST_BOTH_WAYS(a_process_whose_main_thread_has_ended_is_named)
{
    int pid = start_ready("%s $WORKLOAD orphan", as);
    PATIENTLY ("the main thread goes on")
        if (!proc_thread_runs(pid))
            break;
    assert_near(share_of(report_of("%s " JSON "-p %d --duration 0.3", as, pid), "symbol=hot_*",
                         "dso=workload"),
                100, 3);
}

static struct json_object *watch_latecomers(const char *as, const char *options)
{
    int pid = start_ready("%s $WORKLOAD late", as);
    struct child *viewer =
        start("exec %s " JSON "-p %d -d 0.1 --window all -s sym %s", as, pid, options);
    await_output(viewer, "\n");
    kill(pid, SIGUSR1);
    return parse_report(strrchr(g_strchomp(succeeded(finish(viewer))), '\n') + 1);
}

TEST_BOTH_WAYS(later_threads_and_children_count_once)
{
    struct json_object *report = watch_latecomers(as, "");
    assert_near(sum_of(report, "samples", "symbol=hot_late"), 1200, 200);
    assert_near(sum_of(report, "samples", "symbol=hot_child"), 1200, 200);
    report = watch_latecomers(as, "--no-inherit");
    assert_near(sum_of(report, "samples", "symbol=hot_late"), 1200, 200);
    assert_near(sum_of(report, "samples", "symbol=hot_child"), 0, 0);
}

/* That is the process's own CPU time, of which a busy machine takes nothing away. */
static struct json_object *watch_twenty_milliseconds(const char *as, int pid)
{
    clockid_t its_clock;
    require(clock_getcpuclockid(pid, &its_clock) == 0);
    struct child *viewer = start("exec %s " JSON "-p %d --duration 60 -s cpu", as, pid);
    await_watching(viewer->pid);
    uint64_t enough = clock_read(its_clock) + 20 * MILLISECOND;
    PATIENTLY ("the workload does not run")
        if (clock_read(its_clock) >= enough)
            break;
    kill(viewer->pid, SIGINT);
    return parse_report(succeeded(finish(viewer)));
}

/* The sleepers make attaching slow enough that threads are born during it. */
TEST_BOTH_WAYS(threads_born_during_attach_never_count_twice)
{
    needs_two_cpus();
    int pid = start_ready("%s $WORKLOAD relay 50", as);
    int caught = 0;
    for (int attempt = 0; attempt < 100; attempt++) {
        struct json_object *report = watch_twenty_milliseconds(as, pid);
        double counted = sum_of(report, "weight", "cpu=1") / 1e9;
        double duration = number_at(report, "/duration");
        check(counted < duration + 0.001, "%g s on one CPU in %g s", counted, duration);
        caught += counted > 0.004; /* more than two threads of the relay */
    }
    check(caught >= 90, "the busy thread was caught %d times in 100", caught);
}

TEST_BOTH_WAYS(a_command_is_sampled_from_its_exec_to_its_end)
{
    struct outcome outcome =
        run("%s " JSON "-s comm,sym -- sh -c 'echo chatter; $WORKLOAD brief 200; exit 3'", as);
    struct json_object *report = parse_report(succeeded(outcome));
    assert_near(sum_of(report, "samples", "comm=workload;symbol=hot_brief"), 800, 150);
    assert_near(sum_of(report, "samples", "comm=viewer*"), 0, 0);
    assert_contains(outcome.err, "chatter\nviewer: sh exited with status 3");
}

TEST(processes_that_live_a_millisecond_are_named)
{
    needs_root();
    struct json_object *report = report_of(JSON "-a -s comm,dso,sym -- $WORKLOAD forks 300");
    require(sum_of(report, "samples", "comm=exe;dso=workload;symbol=hot_brief") > 300);
    assert_near(share_of(report, "dso=[unknown]", "comm=exe"), 0, 0);
}

TEST(thousands_of_threads_and_few_descriptors_still_give_the_busy_ones)
{
    needs_unprivileged_sampling();
    int pid = start_ready("$UNPRIVILEGED $WORKLOAD split 3000");
    struct json_object *report =
        report_of("ulimit -n 1024; $UNPRIVILEGED " JSON "-p %d --duration 0.3", pid);
    require(share_of(report, "symbol=hot_*", "") > 80);
    assert_contains(json_text(report), "of 3003 threads are sampled");
}

TEST(brief_threads_are_owned_up_to_when_events_follow_threads)
{
    needs_unprivileged_sampling();
    if (proc_setting("kernel/perf_event_paranoid", 2) < 1)
        test_skip("kernel.perf_event_paranoid lets anyone follow CPUs");
    int pid = start_ready("$UNPRIVILEGED $WORKLOAD churn 1");
    assert_contains(must_run("$UNPRIVILEGED $VIEWER -p %d --duration 0.2", pid),
                    "their time is undercounted");
}
