/* Faults with known answers: what viewer says of each wait, against what the workload measured. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/ledger.h"
#include "tests/support/reports.h"

#define WAITS "$VIEWER --off-cpu -s tid,comm,reason,object,waker --format json "

enum { OFF_CPU = 1, LONGEST_SCENE = 16 /* seconds */ };

struct scene {
    struct json_object *report;
    const char *output;
};

/* What a thread says of itself. Times are nanoseconds. */
struct truth {
    double tid, lived, blocked, runnable;
};

static struct scene play(const char *name, int seconds, const char *path)
{
    needs_timing();
    struct json_object *report = report_of(WAITS "-- sh -c 'exec %s %s %d %s >$SCRATCH/truth'",
                                           built("workloads/waits"), name, seconds, path);
    assert_string_equal(json_object_get_string(member_at(report, "/events/1/name")), "off-cpu");
    return (struct scene){report, format("\n%s", read_file(scratch("truth")))};
}

static struct truth truth_of(const struct scene *scene, const char *name)
{
    char *line = strstr(scene->output, format("\n%s ", name));
    check(line, "no %s in %s", name, scene->output);
    line += strlen(name) + 1;
    struct truth truth;
    truth.tid = strtod(line, &line);
    truth.lived = strtod(line, &line);
    truth.blocked = strtod(line, &line);
    truth.runnable = strtod(line, &line);
    return truth;
}

static double time_in(const struct scene *scene, const char *where)
{
    return sum_in(scene->report, OFF_CPU, "weight", where);
}

static double time_of(const struct scene *scene, struct truth thread, const char *where)
{
    return time_in(scene, format("tid=%.0f;%s", thread.tid, where));
}

/*
 * Whether two times are within 2 points of a thread's life. One stall of the machine can be more
 * than that of a short scene, so a test plays ever longer ones. With the longest, this fails it.
 */
static bool agree(double seen, double expected, struct truth thread, int seconds)
{
    bool is_near = fabs(seen - expected) <= 0.02 * thread.lived;
    check(is_near || seconds < LONGEST_SCENE, "%.0f ns were seen and %.0f expected, of %.0f", seen,
          expected, thread.lived);
    return is_near;
}

TEST(a_lock_held_across_a_sleep_is_blamed_on_its_holder)
{
    for (int seconds = 1;; seconds *= 2) {
        struct scene scene = play("lock", seconds, "");
        struct truth victim = truth_of(&scene, "victim"), holder = truth_of(&scene, "holder");
        const char *blame =
            format("reason=lock;object=ledger_lock;waker=holder;waker_tid=%.0f", holder.tid);
        if (agree(time_of(&scene, victim, blame), victim.blocked, victim, seconds) &&
            agree(time_of(&scene, holder, "reason=sleep;waker=[timer]"), holder.blocked, holder,
                  seconds))
            break;
    }
}

TEST(the_parent_of_a_vfork_waits_for_its_child)
{
    for (int seconds = 1;; seconds *= 2) {
        struct scene scene = play("spawn", seconds, "");
        struct truth victim = truth_of(&scene, "victim");
        if (agree(time_of(&scene, victim, "reason=child"), victim.blocked, victim, seconds))
            break;
    }
}

TEST(a_waker_has_its_stack)
{
    needs_timing();
    EVER_LONGER (milliseconds, 500, "no wake-up has the holder's stack") {
        struct json_object *report = report_of("$VIEWER --off-cpu -s comm,symbol,woken --format "
                                               "json -- sh -c 'exec %s lock %f >/dev/null'",
                                               built("workloads/waits"), milliseconds / 1000.0);
        assert_string_equal(json_object_get_string(member_at(report, "/events/2/name")), "wakeups");
        if (sum_in(report, 2, "total_percent",
                   "comm=holder;symbol=hold_across_sleep;woken=victim") > 0)
            break;
    }
}

TEST(a_chain_of_three_processes_leads_to_the_timer)
{
    for (int seconds = 1;; seconds *= 2) {
        struct scene scene = play("chain", seconds, "");
        struct truth front = truth_of(&scene, "front");
        double for_middle = time_of(&scene, front, "reason=pipe;waker=middle");
        double for_back = time_in(&scene, "comm=middle;reason=pipe;waker=back");
        double for_timer = time_in(&scene, "comm=back;reason=sleep;waker=[timer]");
        /* Each waits for the next to get a CPU as well. */
        double in_queues =
            time_in(&scene, "comm=middle;reason=cpu") + time_in(&scene, "comm=back;reason=cpu");
        if (agree(for_middle, front.blocked, front, seconds) &&
            agree(for_back, CLAMP(for_back, for_middle - in_queues, for_middle + in_queues), front,
                  seconds) &&
            agree(for_timer, CLAMP(for_timer, for_back - in_queues, for_back + in_queues), front,
                  seconds))
            break;
    }
}

TEST(a_pinned_hog_ran_instead_and_wakes_nobody)
{
    for (int seconds = 1;; seconds *= 2) {
        struct scene scene = play("hog", seconds, "");
        struct truth victim = truth_of(&scene, "victim"), hog = truth_of(&scene, "hog");
        /* The timer's interrupts come while the hog runs. */
        require(time_of(&scene, victim, "reason=sleep;waker=hog") == 0);
        /* The hog ran only while the victim slept or was kept waiting. */
        double hog_ran = hog.lived - hog.runnable;
        double blamed = time_of(&scene, victim, "reason=cpu;waker=hog");
        if (agree(time_of(&scene, victim, "reason=cpu"), victim.runnable, victim, seconds) &&
            agree(time_of(&scene, hog, "reason=cpu"), hog.runnable, hog, seconds) &&
            agree(time_of(&scene, victim, "reason=sleep;waker=[timer]"), victim.blocked, victim,
                  seconds) &&
            agree(blamed, CLAMP(blamed, hog_ran - victim.blocked, hog_ran), victim, seconds))
            break;
    }
}

/* The nanoseconds for which a cgroup has been throttled. */
static double time_throttled(const char *folder, bool is_version_1)
{
    const char *label = is_version_1 ? "throttled_time " : "throttled_usec ";
    const char *line = strstr(read_file(format("%s/cpu.stat", folder)), label);
    require(line);
    return strtod(line + strlen(label), NULL) * (is_version_1 ? 1 : 1000);
}

TEST(throttling_is_blamed_on_the_cgroup_with_the_quota)
{
    needs_timing();
    bool is_version_1 = access("/sys/fs/cgroup/cpu/tasks", F_OK) == 0;
    const char *name = format("viewer-quota-%d", getpid());
    const char *folder = make_cgroup(name, is_version_1);
    const char *quota = format("%s/%s", folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max");
    if (run("echo 2000 >%s", quota).status != 0)
        test_skip("a cgroup cannot be given a quota here");
    const char *inner = make_cgroup(format("%s/inner", name), is_version_1);
    for (int seconds = 1;; seconds *= 2) {
        double before = time_throttled(folder, is_version_1);
        struct scene scene = play("throttled", seconds, format("%s/cgroup.procs", inner));
        double throttled = time_throttled(folder, is_version_1) - before;
        struct truth victim = truth_of(&scene, "victim");
        if (agree(time_in(&scene, format("reason=throttled;object=/%s", name)), throttled, victim,
                  seconds) &&
            throttled > 0)
            break;
        require(seconds < LONGEST_SCENE);
    }
}

TEST(a_slow_fsync_waits_for_the_disk_and_names_its_file)
{
    const char *path = scratch("journal");
    for (int seconds = 1;; seconds *= 2) {
        struct scene scene = play("fsync", seconds, path);
        struct truth victim = truth_of(&scene, "victim");
        if (victim.blocked < 0.001 * victim.lived)
            test_skip("fsync does not wait in the folder for temporary files");
        double seen = time_of(&scene, victim, format("reason=disk;object=%s", path));
        if (agree(seen, victim.blocked, victim, seconds) && seen > 0)
            break;
        require(seconds < LONGEST_SCENE);
    }
}

TEST(a_slow_peer_is_named_by_its_address)
{
    for (int seconds = 1;; seconds *= 2) {
        struct scene scene = play("peer", seconds, "");
        struct truth victim = truth_of(&scene, "victim");
        const char *blame = format("reason=network;waker=[network];object=127.0.0.1:%ld",
                                   strtol(scene.output + strlen("\nport "), NULL, 10));
        if (agree(time_of(&scene, victim, blame), victim.blocked, victim, seconds))
            break;
    }
}

/* Its two threads have stopped for good before viewer comes. */
static int start_deadlock(void)
{
    needs_timing();
    int pid = start_ready("%s deadlock 600", built("workloads/waits"));
    PATIENTLY ("no deadlock") {
        const char *calls = must_run("cat /proc/%d/task/*/syscall", pid);
        if (g_regex_match_simple("( 0x80 0x2 .*){2}", calls, G_REGEX_DOTALL, 0))
            return pid;
    }
}

TEST(each_thread_of_a_deadlock_waits_for_the_other)
{
    int pid = start_deadlock();
    PATIENTLY ("the owners of the mutexes were not named") {
        const struct scene scene = {.report = report_of(WAITS "-p %d --duration 0.5", pid)};
        if (time_in(&scene, "comm=left;reason=lock;object=audit_lock;waker=right") > 0 &&
            time_in(&scene, "comm=right;reason=lock;object=ledger_lock;waker=left") > 0)
            break;
    }
}

TEST(a_thread_that_never_wakes_has_its_whole_stack)
{
    int pid = start_deadlock();
    PATIENTLY ("the sleeper's stack was not whole") {
        const char *folded =
            must_run("$VIEWER --off-cpu -p %d --duration 0.5 --format folded", pid);
        if (g_regex_match_simple("^left;[^[]*;play;ledger_then_audit;take_both;.*futex", folded,
                                 G_REGEX_MULTILINE, 0))
            break;
    }
}
