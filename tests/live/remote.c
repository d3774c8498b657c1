/* The screen over a real SSH connection, and on terminals that are not well described. */
#include <signal.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "tests/support/hosts.h"
#include "tests/support/reports.h"
#include "tests/support/tmux.h"

/* Starts a server with keys of its own. Returns a command that runs `remote` on it at 160x50. */
static const char *over_ssh(const char *remote)
{
    int port = sshd_start();
    return format("env TERM=xterm-256color ssh -tt -q -F /dev/null -i $SCRATCH/key -p %d "
                  "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null 127.0.0.1 "
                  "\"stty cols 160 rows 50; echo \\$\\$ >$SCRATCH/pid; export LC_ALL=C.UTF-8; %s\"",
                  port, remote);
}

static int remote_pid(void)
{
    return (int)g_ascii_strtoll(must_run("cat $SCRATCH/pid"), NULL, 10);
}

TEST(a_dropped_connection_ends_viewer_even_if_hangup_is_ignored)
{
    int workload = start_ready("$WORKLOAD split");
    struct child *ssh =
        start("exec %s", over_ssh(format("trap '' HUP; exec $VIEWER -d 3600 -p %d", workload)));
    await_output(ssh, "Symbols");
    int viewer = remote_pid();
    require(proc_process_runs(viewer));
    kill(ssh->pid, SIGKILL);
    PATIENTLY ("viewer goes on")
        if (!proc_process_runs(viewer))
            break;
}

/* SSH buffers megabytes, so the stall is made by stopping the terminal, with Ctrl-S. */
TEST(a_stalled_link_costs_no_samples)
{
    int workload = start_ready("$WORKLOAD split");
    const char *ssh = over_ssh(
        format("exec $VIEWER -d 0.05 -m 16K -F 1000 --record $SCRATCH/data -p %d", workload));
    struct child *client = start("{ until [ -e $SCRATCH/go ]; do sleep 0.05; done; printf '\\023'; "
                                 "sleep 2; printf '\\021q'; } | %s",
                                 ssh);
    await_output(client, "hot_other");
    must_run("touch $SCRATCH/go");
    succeeded(finish(client));
    struct json_object *report = report_of("$VIEWER -i $SCRATCH/data --format json");
    require(number_at(report, "/duration") >= 2);
    assert_near(number_at(report, "/lost"), 0, 0);
}

static void draws_with(const char *prefix)
{
    needs_sampling();
    int workload = start_ready("$WORKLOAD split");
    tmux_start(80, 24);
    tmux_enter(format("%s $VIEWER -p %d", prefix, workload));
    tmux_await("hot_other");
    tmux("send-keys 2 Down");
    tmux_await("splitter");
    tmux("send-keys q");
    tmux_expect_restored(0);
}

TEST(an_unknown_terminal_type_works)
{
    draws_with("TERM=unheard-of LC_ALL=xx_XX.UTF-8");
}

TEST(an_unset_terminal_type_works)
{
    draws_with("env -u TERM LC_ALL=C");
}

TEST(no_terminfo_is_needed)
{
    needs_root();
    draws_with(
        "unshare -m sh -c 'for d in /etc /lib /usr/share; do mount -t tmpfs none $d/terminfo; "
        "done; exec \"$@\"' -");
}

TEST(it_works_in_screen)
{
    needs_program("screen");
    must_run("mkdir -m 700 $SCRATCH/screen");
    draws_with("SCREENDIR=$SCRATCH/screen screen -q -c /dev/null");
}
