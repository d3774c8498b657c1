/* Which processes a target has, however short their lives and whatever they turn into. */
#include <signal.h>
#include <unistd.h>

#include "tests/support/fixtures.h"
#include "tests/support/ledger.h"

#define WHOLE_RUN "$VIEWER --format json --duration 60 "

static double seconds_in(struct json_object *report, const char *where)
{
    return sum_of(report, "weight", where) / 1e9;
}

TEST_BOTH_WAYS(children_that_exist_already_are_included_unless_left_out)
{
    int master = start_ready("%s sh -c 'sh -c \"$WORKLOAD split; :\"; :'", as);
    require(sum_of(report_of("%s " PROFILE "-p %d --duration 0.3", as, master), "samples",
                   "symbol=hot_*") > 100);
    assert_near(number_at(report_of("%s " PROFILE "-p %d --duration 0.1 --no-inherit", as, master),
                          "/events/0/samples"),
                0, 0);
}

/* Twenty jobs of 20 ms become the target's with `join`, and twenty leave it with `leave`. */
static void expect_short_jobs(const char *target, const char *join, const char *leave)
{
    must_run("cp $WORKLOAD $SCRATCH/ours; cp $WORKLOAD $SCRATCH/theirs");
    struct json_object *report = report_of(
        PROFILE "-s comm,sym %s -- bash -c 'for i in {1..20}; do (%s $SCRATCH/ours brief 20); "
                "(%s $SCRATCH/theirs brief 20); done' # $UNPRIVILEGED",
        target, join, leave);
    double counted = seconds_in(report, "comm=ours;symbol=hot_brief");
    check(counted > 0.3 && counted < 0.6, "%g s of 0.4 s in %s", counted, json_text(report));
    assert_near(sum_of(report, "samples", "comm=theirs"), 0, 0);
}

TEST(a_user_has_its_short_jobs_and_no_others)
{
    needs_root();
    expect_short_jobs("-u 64124", "exec setpriv --euid 64124",
                      "exec setpriv --euid 64124 setpriv --euid 0");
}

static void expect_short_jobs_in_cgroup(bool in_version_1)
{
    const char *name = format("viewer-test-%d", getpid());
    const char *folder = make_cgroup(name, in_version_1);
    const char *enter = format("mkdir %s/$i; echo 0 >%s/$i/cgroup.procs;", folder, folder);
    /* Each job has a cgroup of its own, which is made and removed during the run. */
    expect_short_jobs(format("-G /%s", name), format("%s exec", enter),
                      format("echo 0 >%s/$i/cgroup.procs; echo 0 >%s/../cgroup.procs; "
                             "rmdir %s/$i; exec",
                             folder, folder, folder));
}

TEST(a_version_1_cgroup_has_its_short_jobs_and_no_others)
{
    expect_short_jobs_in_cgroup(true);
}

TEST(a_version_2_cgroup_has_its_short_jobs_and_no_others)
{
    expect_short_jobs_in_cgroup(false);
}

/* Probes reach a job a moment after it has joined, so each one waits before its only call. */
static void expect_probes_on_joiners(const char *target, const char *join)
{
    struct json_object *report = report_of(
        WHOLE_RUN "%s -e uprobe:$WORKLOAD:hot_brief -s pid -- bash -c 'for i in {1..5}; "
                  "do (%s sh -c \"sleep 0.1; exec $WORKLOAD brief 50\"); done' # $UNPRIVILEGED",
        target, join);
    assert_int_equal(json_object_array_length(member_at(report, "/events/0/rows")), 5);
    assert_contains(json_text(report), "joining the target");
}

TEST(probes_reach_jobs_that_join_a_user)
{
    needs_root();
    expect_probes_on_joiners("-u 64124", "exec setpriv --reuid 64124");
}

TEST(probes_reach_jobs_that_join_a_cgroup)
{
    const char *folder = make_cgroup(format("viewer-test-%d", getpid()), false);
    expect_probes_on_joiners(format("-G %s", folder),
                             format("echo 0 >%s/cgroup.procs; exec", folder));
}

static void make_setuid_workload(void)
{
    needs_root();
    must_run("install -o 64124 -m 4755 $WORKLOAD $SCRATCH/setuid");
    must_run("install -o 64124 -m 4755 /usr/bin/id $SCRATCH/id");
    if (!g_str_equal(must_run("$SCRATCH/id -u"), "64124\n"))
        test_skip("setuid programs have no effect here");
}

TEST(stacks_go_on_after_a_setuid_exec)
{
    make_setuid_workload();
    struct json_object *report = report_of(WHOLE_RUN "-g -- sh -c '$SCRATCH/setuid brief 2500; :'");
    require(seconds_in(report, "symbol=hot_brief") > 2.2);
    require(sum_of(report, "total_percent", "symbol=main") > 90);
}

TEST(tracepoints_go_on_after_a_setuid_exec)
{
    make_setuid_workload();
    const char *exits = WHOLE_RUN "-e syscalls:sys_enter_exit_group -s comm";
    assert_near(sum_of(report_of("%s -- $SCRATCH/setuid forks 20", exits), "samples", ""), 21, 0);
    /* What cannot be foreseen is missed for a moment, and owned up to. */
    const char *report = must_run("%s -- sh -c '$SCRATCH/setuid brief 50; :'", exits);
    assert_near(sum_of(parse_report(report), "samples", "comm=setuid"), 1, 0);
    assert_contains(report, "some events did not run");
}

TEST(a_setuid_exec_that_ends_sampling_is_owned_up_to)
{
    make_setuid_workload();
    needs_unprivileged_sampling();
    assert_contains(must_run("$UNPRIVILEGED " WHOLE_RUN "-- $SCRATCH/setuid brief 700"),
                    "has run a setuid program");
}

TEST_BOTH_WAYS(a_thread_runs_code_that_another_maps_later)
{
    build_fixture("late_map", "gcc -pthread", "late_map.c", "-ldl");
    int pid = start_ready("%s $SCRATCH/late_map", as);
    struct child *viewer = start("exec %s " WHOLE_RUN "-g -t %d -s dso", as, pid);
    await_watching(viewer->pid);
    kill(pid, SIGUSR1);
    require(share_of(parse_report(succeeded(finish(viewer))), "dso=libm.so.6", "") > 80);
}

TEST(every_member_of_a_group_is_sampled)
{
    needs_root();
    struct json_object *report = report_of(
        "$VIEWER --format json -e '{cpu-clock,page-faults/period=1/}' -- $WORKLOAD forks 20");
    require(number_at(report, "/events/1/samples") > 20 * 30);
}
