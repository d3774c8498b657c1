/*
 * Counted plus lost is the truth, in every mode, for every target, whatever gets in the way. Each
 * test is one disturbance and runs every target. The modes rotate from the seed, so that any two of
 * the three choices meet once; VIEWER_TEST_MATRIX=all runs every combination.
 */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "tests/support/ledger.h"
#include "tests/support/tmux.h"

enum mode { FLAT, STACKS, POINTERS, OFF_CPU, TRACEPOINTS, PROBES, MODES };
enum target { COMMAND, PROCESS, THREAD, USER, CGROUP, SYSTEM, TARGETS };
enum disturbance { CALM, TINY_RING, STOPPED, STACKS_KEY, EXEC_STORM, NO_PRIVILEGES };

enum { FREQUENCY = 2000 };

struct trial {
    enum mode mode;
    enum target target;
    enum disturbance disturbance;
    const char *name;
    const char *cgroup; /* its folder */
    struct ledger ledger;
    struct json_object *report;
};

#define expect(trial, condition)                                                                   \
    check(condition, "%s: %s\n%s\n%.3000s", (trial)->name, #condition,                             \
          json_text((trial)->ledger.books), json_text((trial)->report))

static const char *mode_options(enum mode mode)
{
    const char *const options[MODES] = {
        [FLAT] = format("-F %d", FREQUENCY),
        [STACKS] = format("-F %d -g", FREQUENCY),
        [POINTERS] = format("-F %d --call-graph fp", FREQUENCY),
        [OFF_CPU] = format("-F %d --off-cpu", FREQUENCY),
        [TRACEPOINTS] = "-e syscalls:sys_enter_getppid,syscalls:sys_exit_getppid",
        [PROBES] = "-e uprobe:$SCRATCH/ledger:ledger_call,uretprobe:$SCRATCH/ledger:ledger_call",
    };
    return options[mode];
}

static const char *target_options(const struct trial *trial)
{
    const struct ledger *ledger = &trial->ledger;
    require(ledger->child);
    const char *const options[TARGETS] = {
        [COMMAND] = format("-- sh -c 'exec %s >>%s'", ledger_command(), ledger->child->out_path),
        [PROCESS] = format("-p %d", ledger->master),
        [THREAD] = format("-t %d", ledger->worker),
        [USER] = format("-u %ld", proc_owner(ledger->master)),
        [CGROUP] = format("-G %s", trial->cgroup),
        [SYSTEM] = "-a",
    };
    return options[trial->target];
}

static void start_ledger(struct trial *trial)
{
    if (trial->target == COMMAND) {
        /* viewer starts it, and it prints to this child's file. */
        trial->ledger.child = start("exec sleep 300");
        must_run("chmod 666 %s", trial->ledger.child->out_path);
        return;
    }
    trial->ledger = ledger_await(
        start("echo $$ >%s/cgroup.procs; exec $UNPRIVILEGED %s", trial->cgroup, ledger_command()));
}

static void await_start(struct trial *trial, int viewer)
{
    await_watching(viewer);
    if (trial->target == COMMAND)
        trial->ledger = ledger_await(trial->ledger.child);
    ledger_begin();
}

static void watch_for_report(struct trial *trial)
{
    enum disturbance disturbance = trial->disturbance;
    struct child *viewer = start("exec %s $VIEWER --format json --duration 60 -s comm %s %s %s",
                                 disturbance == NO_PRIVILEGES ? "$UNPRIVILEGED" : "",
                                 disturbance == TINY_RING ? "-m 1"
                                 : disturbance == STOPPED ? "-m 8"
                                                          : "",
                                 mode_options(trial->mode), target_options(trial));
    await_start(trial, viewer->pid);
    for (int i = 0; disturbance == STOPPED && i < 2; i++) {
        g_usleep(20000 + random_below(50000));
        kill(viewer->pid, SIGSTOP);
        g_usleep(50000 + random_below(100000));
        kill(viewer->pid, SIGCONT);
    }
    ledger_await_books(&trial->ledger);
    kill(viewer->pid, SIGINT);
    trial->report = parse_report(succeeded(finish(viewer)));
}

/* The run is ended by the command, or by the end of one beside the target. */
static void watch_on_screen(struct trial *trial)
{
    must_run("rm -f $SCRATCH/screen $SCRATCH/pid $SCRATCH/*.pb.gz");
    scratch_file(
        "screen",
        format("cd $SCRATCH; echo $$ >pid; exec $VIEWER --window all %s %s %s\n",
               mode_options(trial->mode), target_options(trial),
               trial->target == COMMAND ? "" : "-- sh -c 'echo $$ >timer; exec sleep 99'"));
    tmux_enter("clear; sh $SCRATCH/screen");
    tmux_await("lost");
    await_start(trial, (int)strtol(read_file(scratch("pid")), NULL, 10));
    for (int i = 0; i < 3; i++) {
        g_usleep(20000 + random_below(80000));
        tmux("send-keys g");
    }
    ledger_await_books(&trial->ledger);
    kill(trial->target == COMMAND ? trial->ledger.worker
                                  : (int)strtol(read_file(scratch("timer")), NULL, 10),
         SIGKILL);
    tmux_await("exited");
    tmux("send-keys s");
    tmux_await(".pb.gz");
    tmux("send-keys q");
    tmux_expect_restored(0);
    trial->report = report_of("$VIEWER -i $SCRATCH/*.pb.gz --format json -s comm");
}

static bool has_lost_names(const struct trial *trial)
{
    return strstr(json_text(trial->report), "records of mappings and tasks were lost");
}

/* Without privileges a clock misses brief threads and the kernel, and says so. */
static void expect_time(const struct trial *trial, double lost)
{
    const struct ledger *ledger = &trial->ledger;
    bool sees_brief = trial->target != THREAD && trial->disturbance != NO_PRIVILEGES;
    double own = sum_of(trial->report, "weight", ledger_rows(ledger, 'w')) / 1e9;
    double brief = sum_of(trial->report, "weight", ledger_rows(ledger, 'b')) / 1e9;
    double own_truth = number_at(ledger->books, "/own_seconds");
    double brief_truth = number_at(ledger->books, "/brief_seconds");
    expect(trial, own < 1.5 * own_truth && own + lost / FREQUENCY > 0.5 * own_truth);
    expect(trial,
           !sees_brief || has_lost_names(trial) || brief + lost / FREQUENCY > 0.6 * brief_truth);
    expect(trial, trial->target != THREAD || brief == 0);
}

static void expect_sleep(const struct trial *trial, double lost)
{
    double asleep = sum_in(trial->report, 1, "threads", ledger_rows(&trial->ledger, 's'));
    double sleepers = trial->target == THREAD ? 0 : number_at(trial->ledger.books, "/sleepers");
    expect(trial, asleep <= sleepers + 0.05);
    /* A command's threads are born during the run. */
    expect(trial, lost > 0 || asleep >= (trial->target == COMMAND ? 0.5 : 0.9) * sleepers);
}

static void expect_calls(const struct trial *trial, double lost)
{
    const struct ledger *ledger = &trial->ledger;
    const char *rows = ledger_rows(ledger, '?');
    double calls = number_at(ledger->books, trial->target == THREAD ? "/own_calls" : "/calls");
    double all = lost;
    for (int event = 0; event < 2; event++) {
        expect(trial, sum_in(trial->report, event, "samples", rows) <= calls);
        all += sum_in(trial->report, event, "samples", has_lost_names(trial) ? "" : rows);
    }
    expect(trial, all >= 2 * calls);
    /* The other targets have other processes, or follow CPUs, where what is lost can be anyone's.
     */
    expect(trial, (trial->target != PROCESS && trial->target != THREAD) || all == 2 * calls);
    expect(trial,
           lost > 0 || has_lost_names(trial) || sum_in(trial->report, 2, "samples", rows) == calls);
    for (const char *letter = "wb"; *letter; letter++)
        expect(trial, sum_in(trial->report, 2, "max_ns", ledger_rows(ledger, *letter)) <=
                          1e9 * number_at(ledger->books, "/longest_call"));
}

static void expect_truth(const struct trial *trial)
{
    double lost = number_at(trial->report, "/lost");
    if (trial->mode <= OFF_CPU)
        expect_time(trial, lost);
    else
        expect_calls(trial, lost);
    if (trial->mode == OFF_CPU)
        expect_sleep(trial, lost);
    /* The stranger, and the storm, are root's and in another cgroup. */
    for (int event = 0; trial->target != SYSTEM && event <= (trial->mode >= OFF_CPU); event++)
        expect(trial, sum_in(trial->report, event, "samples", "comm=stranger*") == 0);
}

static void run_trial(struct trial trial)
{
    start_ledger(&trial);
    trial.name = format("%s %s", mode_options(trial.mode), target_options(&trial));
    if (trial.disturbance == STACKS_KEY)
        watch_on_screen(&trial);
    else
        watch_for_report(&trial);
    expect_truth(&trial);
    kill(trial.ledger.worker, SIGKILL);
}

static void run_matrix(enum disturbance disturbance)
{
    needs_root();
    needs_unprivileged_sampling();
    const char *cgroup = make_cgroup(format("viewer-test-%d", getpid()), false);
    /* A shell asks for its parent's PID as it starts. */
    must_run("cp /bin/sh $SCRATCH/stranger");
    start("exec $SCRATCH/stranger -c 'while :; do $SCRATCH/stranger -c :; %s done'",
          disturbance == EXEC_STORM ? "" : "sleep 0.02;");
    if (disturbance == STACKS_KEY)
        tmux_start(120, 24);
    unsigned modes = disturbance == NO_PRIVILEGES ? TRACEPOINTS : MODES;
    unsigned turns = g_strcmp0(getenv("VIEWER_TEST_MATRIX"), "all") == 0 ? modes : 1;
    unsigned first = (unsigned)strtoul(getenv("VIEWER_TEST_SEED") ?: "1", NULL, 10) + disturbance;
    for (enum target target = 0; target < TARGETS; target++) {
        for (unsigned turn = 0; turn < turns; turn++) {
            enum mode mode = (first + target + turn) % modes;
            run_trial((struct trial){mode, target, disturbance, .cgroup = cgroup});
        }
    }
}

TEST(undisturbed)
{
    run_matrix(CALM);
}

TEST(with_a_tiny_ring)
{
    run_matrix(TINY_RING);
}

TEST(with_viewer_stopped_and_continued)
{
    run_matrix(STOPPED);
}

TEST(with_stacks_turned_on_and_off)
{
    run_matrix(STACKS_KEY);
}

TEST(in_a_storm_of_execs)
{
    run_matrix(EXEC_STORM);
}

TEST(without_privileges)
{
    run_matrix(NO_PRIVILEGES);
}
