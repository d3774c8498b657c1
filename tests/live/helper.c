/* The helper process, as it is seen from outside a running viewer. */

#include <signal.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "tests/support/binaries.h"
#include "tests/support/fixtures.h"
#include "tests/support/tmux.h"

static int await_helper(int viewer)
{
    PATIENTLY ("viewer has no confined helper") {
        int helper = helper_of(viewer);
        /* In a container viewer has a filter too. Before Linux 5.9 they are not counted. */
        if (helper && proc_status_field(helper, "Seccomp") == 2 &&
            proc_status_field(helper, "Seccomp_filters") !=
                MAX(proc_status_field(viewer, "Seccomp_filters"), 0))
            return helper;
    }
}

static struct child *watch_spin(const char *as)
{
    build_fixture("spin", "gcc", "spin.c", "");
    int spin = start_ready("%s $SCRATCH/spin", as);
    return start("SECRET=hunter2 exec %s " PROFILE "-p %d", as, spin);
}

static void expect_confined(int helper, int viewer)
{
    const char *status = read_file(format("/proc/%d/status", helper));
    assert_contains(status, "CapPrm:\t0000000000000000\nCapEff:\t0000000000000000\n");
    assert_contains(status, "CapAmb:\t0000000000000000\n");
    assert_contains(status, "NoNewPrivs:\t1\nSeccomp:\t2\n");
    assert_lacks(must_run("grep 'address space' /proc/%d/limits", helper), "unlimited");
    /* So the terminal's signals do not reach it. */
    require(getsid(helper) == helper && getsid(viewer) != helper);
}

static void has_no_privileges_and_still_gives_names(const char *as, long user)
{
    struct child *viewer = watch_spin(as);
    int helper = await_helper(viewer->pid);
    expect_confined(helper, viewer->pid);
    assert_int_equal(proc_status_field(helper, "Uid"), user < 0 ? proc_owner(viewer->pid) : user);
    PATIENTLY ("the helper has read nothing")
        if (proc_status_field(helper, "voluntary_ctxt_switches") > 1)
            break;
    g_usleep(300000);
    if (geteuid() == 0) {
        assert_lacks(must_run("tr '\\0' ' ' </proc/%d/environ", helper), "hunter2");
        /* Beside the files that it was handed. */
        assert_string_equal(must_run("for fd in /proc/%d/fd/*; do test -f $fd || readlink $fd; "
                                     "done | cut -d: -f1 | xargs",
                                     helper),
                            "socket pipe pipe\n");
    }
    kill(viewer->pid, SIGINT);
    require(sum_of(parse_report(finish(viewer).out), "samples", "symbol=hidden_hot") > 0);
    require(!proc_process_runs(helper));
}

TEST(the_helper_of_root_is_nobody)
{
    needs_root();
    has_no_privileges_and_still_gives_names("", 65534);
}

TEST(the_helper_of_an_ordinary_user_is_confined_too)
{
    needs_unprivileged_sampling();
    has_no_privileges_and_still_gives_names("$UNPRIVILEGED", -1);
}

TEST(the_helper_is_confined_where_root_may_not_change_its_user)
{
    needs_root();
    has_no_privileges_and_still_gives_names("setpriv --bounding-set -setuid,-setgid", 0);
}

TEST(the_helper_works_where_there_is_no_user_nobody)
{
    needs_sampling();
    if (run("unshare -Ur true").status != 0)
        test_skip("user namespaces are not allowed");
    build_fixture("spin", "gcc", "spin.c", "");
    must_run("$VIEWER -F 4000 --record $SCRATCH/data -- $SCRATCH/spin 60");
    expect_hot(report_of("unshare -Ur $VIEWER --format json -i $SCRATCH/data"),
               "symbol=hidden_hot");
}

static void record_spin(void)
{
    needs_sampling();
    build_fixture("spin", "gcc", "spin.c", "");
    must_run("rm -f $SCRATCH/data; $VIEWER -F 4000 --record $SCRATCH/data -- $SCRATCH/spin 60");
}

/* The path of viewer's dynamic loader. */
static const char *dynamic_loader(void)
{
    char *loader = must_run("readelf -l $VIEWER | sed -n 's/.*interpreter: \\(.*\\)]/\\1/p'");
    if (!*loader)
        test_skip("viewer is linked statically");
    return g_strchomp(loader);
}

TEST(the_helper_starts_when_viewer_was_started_through_the_dynamic_loader)
{
    record_spin();
    expect_hot(report_of("%s --library-path $SCRATCH $VIEWER --format json -i $SCRATCH/data",
                         dynamic_loader()),
               "symbol=hidden_hot");
}

static const char *notes_when_no_helper_starts(const char *compiler_options, const char *options)
{
    needs_sampling();
    const char *loader = dynamic_loader();
    build_fixture("spin", "gcc", "spin.c", compiler_options);
    /* The loader finds a program that has been deleted only once. */
    must_run("cp $VIEWER $SCRATCH/copy; mkfifo $SCRATCH/resume");
    /* It has no samples yet, so the helper is reading nothing when it is killed. */
    int shell = start_ready("sh -c 'echo ready; read go <$SCRATCH/resume; $SCRATCH/spin 100'");
    struct child *viewer =
        start("exec %s $SCRATCH/copy %s --format json --duration 60 -p %d", loader, options, shell);
    int helper = await_helper(viewer->pid);
    must_run("rm $SCRATCH/copy");
    kill(helper, SIGKILL);
    PATIENTLY ("the helper lives on")
        if (!proc_process_runs(helper))
            break;
    must_run("echo >$SCRATCH/resume");
    const char *notes = json_text(member_at(parse_report(succeeded(finish(viewer))), "/notes"));
    assert_contains(notes, "the helper process could not be started (");
    assert_lacks(notes, "damaged");
    assert_lacks(notes, "sound");
    assert_lacks(notes, "while it read");
    return notes;
}

TEST(a_helper_that_cannot_start_is_not_blamed_on_a_file)
{
    assert_contains(notes_when_no_helper_starts("", ""), "so names or lines are missing");
}

/* Only packed tables need the helper. */
TEST(a_helper_that_cannot_start_is_not_blamed_on_unwind_tables)
{
    assert_contains(notes_when_no_helper_starts("-g -gz -fno-asynchronous-unwind-tables", "-g"),
                    "so some stacks are cut");
}

TEST(a_function_keeps_its_name_and_a_snapshot_the_note_when_the_helper_hangs)
{
    record_spin();
    tmux_start(160, 30);
    tmux_enter("cd $SCRATCH; sh -c 'echo $$ >pid; exec $VIEWER -i data'");
    tmux_await("hidden_hot");
    kill(await_helper((int)g_ascii_strtoll(read_file(scratch("pid")), NULL, 10)), SIGSTOP);
    tmux("send-keys a");
    assert_contains(tmux_await("cannot be read: the helper process stopped answering"),
                    "hidden_hot");
    tmux("send-keys Escape");
    tmux_await("  Symbol ");
    tmux("send-keys s");
    PATIENTLY ("no snapshot has the note")
        if (strstr(run("$VIEWER --stdio -i $SCRATCH/viewer-*.gz").out, "stopped answering"))
            break;
}

TEST(lines_that_the_helper_lost_are_not_put_down_to_missing_debug_information)
{
    needs_sampling();
    build_fixture("lined", "gcc", "spin.c", "-g -static");
    must_run("$VIEWER -F 4000 --record $SCRATCH/lined.data -- $SCRATCH/lined 60");
    tmux_start(160, 30);
    tmux_enter("cd $SCRATCH; sh -c 'echo $$ >pid; exec $VIEWER -i lined.data'");
    tmux_await("hidden_hot");
    kill(await_helper((int)g_ascii_strtoll(read_file(scratch("pid")), NULL, 10)), SIGSTOP);
    tmux("send-keys 8");
    assert_lacks(tmux_await("helper failed"), "no lines");
}

TEST_BOTH_WAYS(even_a_stopped_helper_dies_with_viewer)
{
    struct child *viewer = watch_spin(as);
    int helper = await_helper(viewer->pid);
    kill(helper, SIGSTOP);
    kill(viewer->pid, SIGKILL);
    PATIENTLY ("the helper lives on")
        if (!proc_process_runs(helper))
            break;
}

TEST(a_hung_helper_costs_one_file_its_names_and_the_report_says_so)
{
    needs_sampling();
    build_fixture("first", "gcc", "spin.c", "-static -DNAME=first_hot");
    build_fixture("second", "gcc", "spin.c", "-static -DNAME=second_hot");
    must_run("mkfifo $SCRATCH/go");
    struct child *viewer =
        start("exec " PROFILE "-K -- sh -c 'read go <$SCRATCH/go; $SCRATCH/first 100; "
              "$SCRATCH/second 100' ");
    kill(await_helper(viewer->pid), SIGSTOP);
    must_run("echo >$SCRATCH/go");
    struct json_object *report = parse_report(succeeded(finish(viewer)));
    const char *notes = json_text(member_at(report, "/notes"));
    assert_contains(notes, "the helper process stopped answering while it read ");
    /* Which file it was asked about first is a matter of chance. */
    const char *blamed = strstr(notes, "while it read ") + strlen("while it read ");
    assert_int_equal(sum_of(report, "samples", "symbol=first_hot") > 0,
                     !g_str_has_prefix(blamed, "first"));
    assert_int_equal(sum_of(report, "samples", "symbol=second_hot") > 0,
                     !g_str_has_prefix(blamed, "second"));
}

TEST_BOTH_WAYS(the_helper_is_no_child_of_the_target)
{
    build_fixture("spin", "gcc", "spin.c", "-g");
    struct json_object *report = report_of("%s sh -c '$SCRATCH/spin 400 >/dev/null & " PROFILE
                                           "-s comm,srcline -p $$ --duration 0.3; wait'",
                                           as);
    require(sum_of(report, "samples", "comm=spin") > 0);
    assert_near(sum_of(report, "samples", "comm=viewer*"), 0, 0);
}

TEST(what_the_helper_does_is_not_counted_as_events)
{
    needs_root();
    build_fixture("spin", "gcc", "spin.c", "-g");
    struct child *viewer = start("exec $VIEWER --format json -a -e page-faults -c 1 -s pid,srcline "
                                 "-- sh -c '$SCRATCH/spin 100; sleep 0.5' ");
    int helper = await_helper(viewer->pid);
    struct json_object *report = parse_report(succeeded(finish(viewer)));
    require(number_at(report, "/events/0/samples") > 0);
    assert_near(sum_of(report, "samples", format("pid=%d", helper)), 0, 0);
}
