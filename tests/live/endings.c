/* A signal ends viewer whatever it is waiting for, and a limit ends it with a reason. */
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/formats/relay.h"
#include "tests/support/process.h"

/* It tells that it has started, and that it got SIGTERM. */
#define COMMAND                                                                                    \
    "sh -c 'trap : HUP; trap \"echo ended >$SCRATCH/command; exit\" TERM; echo started "           \
    ">$SCRATCH/command; "                                                                          \
    "while sleep 0.05; do :; done'"

static void await_command(const char *state)
{
    PATIENTLY ("the command has not %s", state)
        if (access(scratch("command"), F_OK) == 0 && strstr(read_file(scratch("command")), state))
            break;
}

static void close_kept(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

/* A FIFO that is open at both ends, and which nobody reads. */
static int hold_fifo(const char *name)
{
    require(mkfifo(scratch(name), 0600) == 0);
    int fd = open(scratch(name), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    require(fd >= 0);
    test_keep(GINT_TO_POINTER(fd), close_kept);
    return fd;
}

TEST(one_signal_ends_a_report_into_a_full_pipe_and_its_command)
{
    needs_sampling();
    int fifo = hold_fifo("out");
    while (write(fifo, "full", 4) > 0) {
    }
    struct child *viewer = start("exec $VIEWER -d 0.1 --format json -- " COMMAND " >$SCRATCH/out");
    await_command("started");
    kill(viewer->pid, SIGTERM);
    await_command("ended");
    assert_int_equal(finish(viewer).status, 128 + SIGTERM);
}

TEST(script_text_comes_while_the_run_goes_on_and_a_closed_pipe_ends_it)
{
    needs_sampling();
    int pid = start_ready("sh -c 'echo ready; while :; do :; done'");
    const char *command =
        "{ timeout 60 $VIEWER -p %d -F 97 -d 0.2 --format script; echo $? >&2; } | head -1";
    struct outcome outcome = run(command, pid);
    assert_contains(outcome.out, format(" %d/%d ", pid, pid));
    check(g_str_has_suffix(format("\n%s", outcome.err), "\n0\n"), "%s", outcome.err);
}

TEST(a_signal_ends_the_wait_for_a_baseline)
{
    int fifo = hold_fifo("baseline"), unread = 1;
    require(write(fifo, "m", 1) == 1);
    scratch_file("in", "main 1\n");
    struct child *viewer = start("cd $SCRATCH && exec $VIEWER -i in --baseline baseline");
    PATIENTLY ("the baseline is not read")
        if (ioctl(fifo, FIONREAD, &unread) == 0 && !unread)
            break;
    kill(viewer->pid, SIGINT);
    assert_int_equal(finish(viewer).status, 128 + SIGINT);
}

TEST(stopping_ends_a_silent_pipe_after_all_that_it_held)
{
    int ends[2], stop_bell = bell_new();
    char bytes[8] = "";
    require(pipe2(ends, O_CLOEXEC) == 0 && write(ends[1], "held", 4) == 4);
    struct relay *relay = relay_start(ends[0], stop_bell);
    bell_ring(stop_bell);
    assert_int_equal(read(ends[0], bytes, sizeof bytes), 4);
    assert_string_equal(bytes, "held");
    assert_int_equal(read(ends[0], bytes, sizeof bytes), 0);
    require(relay_finish(relay));
    close(ends[0]);
    close(ends[1]);
    close(stop_bell);
}

static bool echoes(int terminal)
{
    struct termios modes;
    require(tcgetattr(terminal, &modes) == 0);
    return modes.c_lflag & ECHO;
}

static void end_on_stalled_terminal(int signal)
{
    needs_sampling();
    int master, terminal;
    require(openpty(&master, &terminal, NULL, NULL,
                    &(struct winsize){.ws_row = 24, .ws_col = 80}) == 0);
    test_keep(GINT_TO_POINTER(master), close_kept);
    test_keep(GINT_TO_POINTER(terminal), close_kept);
    struct child *viewer =
        start("TERM=xterm exec env --default-signal $VIEWER -d 0.05 -- " COMMAND " <>%s >&0",
              ttyname(terminal));
    await_command("started");
    PATIENTLY ("the screen does not open")
        if (!echoes(terminal))
            break;
    require(tcflow(terminal, TCOOFF) == 0);
    kill(viewer->pid, signal);
    await_command("ended");
    int status = finish(viewer).status;
    check(status == 0 || status == 128 + signal, "the status is %d", status);
    require(echoes(terminal));
}

TEST(sigterm_restores_a_stalled_terminal_and_ends_the_command)
{
    end_on_stalled_terminal(SIGTERM);
}

TEST(so_does_a_signal_that_viewer_has_no_use_for)
{
    end_on_stalled_terminal(SIGALRM);
}

TEST(too_few_descriptors_are_an_error_that_says_so)
{
    needs_sampling();
    enum { FEWEST = 8, PLENTY = 4096 };
    for (int limit = FEWEST;; limit += 1 + limit / 32) {
        require(limit < PLENTY);
        struct outcome outcome = run("ulimit -n %d && exec $VIEWER -g --stdio -- true", limit);
        if (outcome.status == 0)
            break;
        check(outcome.status == 1 &&
                  (strstr(outcome.err, "open files") || strstr(outcome.err, "descriptors")),
              "with %d descriptors the status is %d: %s", limit, outcome.status, outcome.err);
    }
}
