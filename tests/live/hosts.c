/* --host through a real sshd, on which every name leads to this machine. */
#include "tests/support/hosts.h"

#include <signal.h>

#include "engine/host/proc.h"
#include "tests/support/reports.h"
#include "tests/support/tmux.h"

/*
 * Returns the start of a command line. The viewer of host NAME notes its PID in $SCRATCH/NAME.pid,
 * and does not start while there is a $SCRATCH/NAME.down.
 */
static const char *viewer_over_ssh(const char *settings)
{
    int port = sshd_start();
    const char *config = scratch_file(
        "config",
        format(
            "%s\nHost one\nSetEnv LC_HOST=one\nHost two\nSetEnv LC_HOST=two\nHost closed\nPort 1\n"
            "Host *\nHostName 127.0.0.1\nPort %d\nIdentityFile %s\nIdentitiesOnly yes\n"
            "UserKnownHostsFile %s\nStrictHostKeyChecking accept-new\n",
            settings, port, scratch("key"), scratch("known")));
    const char *there = scratch_file(
        "there", format("cd %s; if [ -e $LC_HOST.down ]; then echo rebooting >&2; exit 1; fi\n"
                        "echo $$ >$LC_HOST.pid; exec %s \"$@\"\n",
                        scratch(""), built("viewer")));
    return format("$VIEWER --ssh 'ssh -F %s' --remote-viewer 'sh %s'", config, there);
}

static int viewer_on(const char *host)
{
    return (int)g_ascii_strtoll(read_file(scratch(format("%s.pid", host))), NULL, 10);
}

static void await_exit(int pid)
{
    PATIENTLY ("viewer goes on")
        if (!proc_process_runs(pid))
            break;
}

static struct json_object *last_report(const struct child *viewer)
{
    char *text = await_output(viewer, "\n");
    *strrchr(text, '\n') = '\0';
    return parse_report(strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text);
}

/* Until the latest interval has samples of one host, and this text. */
static void await_interval(const struct child *viewer, const char *host, const char *text)
{
    PATIENTLY ("no %s with '%s' in %s", host, text, json_text(last_report(viewer))) {
        struct json_object *report = last_report(viewer);
        if (sum_of(report, "samples", format("host=%s", host)) > 0 &&
            strstr(json_text(report), text))
            break;
        g_usleep(100000);
    }
}

TEST(each_host_names_its_samples_and_a_target_stays_text)
{
    const char *viewer = viewer_over_ssh("");
    must_run("cp $WORKLOAD \"$SCRATCH/a'; >b \\$(c)\"");
    start_ready("\"$SCRATCH/a'; >b \\$(c)\" split");
    struct child *watcher = start(
        "exec %s --host one,two,closed -p \"a'; >b \\$(c)\" -g -d 0.5 --format json -s host,symbol",
        viewer);
    await_interval(watcher, "one", "hot_seventy");
    await_interval(watcher, "two", "closed is missing: ssh: connect to host");
    require(!g_file_test(scratch("b"), G_FILE_TEST_EXISTS));
    kill(watcher->pid, SIGKILL);
    await_exit(viewer_on("one"));
    await_exit(viewer_on("two"));
}

TEST(a_host_that_stalls_or_drops_out_costs_only_its_rows_and_returns)
{
    int workload = start_ready("$WORKLOAD split");
    struct child *viewer = start("exec %s --host one,two -p %d -d 0.5 --format json -s host",
                                 viewer_over_ssh(""), workload);
    await_interval(viewer, "one", "");
    await_interval(viewer, "two", "");
    kill(viewer_on("two"), SIGSTOP);
    await_interval(viewer, "one", "two is missing: it is slow");
    scratch_file("two.down", "");
    kill(viewer_on("two"), SIGKILL);
    await_interval(viewer, "one", "two is missing: rebooting");
    must_run("rm $SCRATCH/two.down");
    await_interval(viewer, "two", "two was missing for");
    kill(viewer->pid, SIGINT);
    succeeded(finish(viewer));
}

TEST(a_target_with_a_name_is_found_again_after_a_restart)
{
    const char *viewer = viewer_over_ssh("");
    /* Each host has a program of its own. */
    scratch_file("there",
                 format("exec %s $(echo \"$@\" | sed s/again/again-$LC_HOST/)\n", built("viewer")));
    must_run("cd $SCRATCH && cp $WORKLOAD again-one && cp $WORKLOAD again-two");
    start_ready("$SCRATCH/again-one split");
    int first = start_ready("$SCRATCH/again-two split");
    struct child *watcher =
        start("exec %s --host one,two -p again -d 0.5 --format json -s host,pid", viewer);
    await_interval(watcher, "two", "");
    kill(first, SIGKILL);
    await_interval(watcher, "one", "two is missing");
    int second = start_ready("$SCRATCH/again-two split");
    await_interval(watcher, "two", format("%d", second));
}

TEST(every_call_on_each_host_is_counted)
{
    needs_timing();
    const char *viewer = viewer_over_ssh("");
    struct child *shell =
        start("exec sh -c 'echo ready; until [ -e $SCRATCH/go ]; do sleep 0.05; done; i=0; "
              "while [ $i -lt 700 ]; do umask 22; i=$((i + 1)); done; echo done; exec sleep 1000'");
    struct child *watcher = start(
        "exec %s --host one,two -p %d --syscalls -d 0.5 --window all --format json -s host,id",
        viewer, await_ready(shell));
    await_interval(watcher, "one", "");
    await_interval(watcher, "two", "");
    scratch_file("go", "");
    await_output(shell, "done");
    PATIENTLY ("the calls are not all in %s", json_text(last_report(watcher))) {
        struct json_object *report = last_report(watcher);
        double one = sum_of(report, "samples", "host=one;syscall=umask");
        if (one && fmod(one, 700) == 0 &&
            sum_of(report, "samples", "host=two;syscall=umask") == one)
            break;
        g_usleep(100000);
    }
}

TEST(a_missing_viewer_is_told_with_the_command_that_copies_it)
{
    const char *viewer = viewer_over_ssh("");
    struct outcome outcome = run("%s --remote-viewer no-such-viewer --host one -a --stdio", viewer);
    assert_contains(outcome.err, "no-such-viewer");
    assert_contains(outcome.err, "correct --remote-viewer");
    /* This ssh runs its command where nothing is installed. */
    const char *bare = scratch_file("bare", "HOME=/none PATH=/none /bin/sh -c \"$2\"\n");
    outcome = run("$VIEWER --ssh 'sh %s' --host one -a --stdio", bare);
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "cannot watch one: viewer is not installed there");
    assert_contains(outcome.err, " one install -D /dev/stdin .local/bin/viewer <");
}

TEST(prompts_come_before_the_screen_and_questions_go_to_one_host)
{
    int workload = start_ready("$WORKLOAD split");
    const char *viewer = viewer_over_ssh("StrictHostKeyChecking ask");
    tmux_start(120, 30);
    tmux_enter(format("%s --host one,two -p %d", viewer, workload));
    tmux_await("continue connecting");
    tmux("send-keys yes Enter");
    tmux_await("hot_other");
    tmux("send-keys M");
    PATIENTLY ("a host is not up")
        if (!strstr(tmux_await("State"), "missing"))
            break;
    tmux("send-keys g");
    const char *shown = tmux_await("up, with stacks");
    require(!strstr(strstr(shown, "up, with stacks") + 1, "up, with stacks"));
    tmux("send-keys 4 x");
    tmux_await("Ask workload");
    tmux("send-keys c");
    tmux_await("clock_gettime");
    kill(viewer_on("one"), SIGSTOP);
    tmux("send-keys q");
    tmux_expect_restored(0);
    kill(viewer_on("one"), SIGCONT);
    await_exit(viewer_on("one"));
    await_exit(viewer_on("two"));
}
