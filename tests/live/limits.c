/* What viewer does when it is refused something, or costs too much. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/capture/governor.h"
#include "tests/support/answers.h"
#include "tests/support/replay.h"
#include "tests/support/reports.h"
#include "tests/support/stand_in.h"

TEST(check_says_what_is_allowed_and_what_would_help)
{
    needs_root();
    needs_unprivileged_sampling();
    assert_contains(must_run("$VIEWER --check"), "whole system       yes");
    const char *unprivileged = must_run("$UNPRIVILEGED $VIEWER --check");
    assert_contains(unprivileged, "own processes      yes");
    assert_contains(unprivileged, "uprobes            no");
    assert_contains(unprivileged, "run viewer as root");
    assert_contains(unprivileged, "BPF                no   viewer may not load BPF programs");
}

TEST(cap_perfmon_is_enough_for_the_whole_system)
{
    needs_root();
    int workload = start_ready("$WORKLOAD split");
    struct json_object *report =
        report_of("setpriv --reuid 65534 --inh-caps +perfmon --ambient-caps +perfmon "
                  "$VIEWER -a -s pid --duration 0.2 --format json");
    require(sum_of(report, "samples", format("pid=%d", workload)) > 20);
}

TEST(without_locked_memory_the_rings_shrink)
{
    needs_unprivileged_sampling();
    const char *report =
        must_run("$UNPRIVILEGED prlimit --memlock=0 $VIEWER -m 8M --format json -- "
                 "$WORKLOAD brief 100");
    assert_contains(report, "no more memory may be locked");
    assert_contains(report, "ulimit -l");
    require(sum_of(parse_report(report), "samples", "") > 20);
}

static void forbid_perf_events(void *unused G_GNUC_UNUSED)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
          &(struct sock_fprog){G_N_ELEMENTS(program), program});
}

TEST(a_seccomp_policy_is_named)
{
    const char *command[] = {must_run("printf %%s $VIEWER"), "-a", "--duration", "1", NULL};
    char *err = NULL;
    int status;
    require(g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_STDOUT_TO_DEV_NULL,
                         forbid_perf_events, NULL, NULL, &err, &status, NULL));
    assert_contains(test_keep(err, g_free), "a seccomp policy blocks perf_event_open");
    require(status);
}

static int as_linux_4_18(struct perf_event_attr *attr, int32_t tid G_GNUC_UNUSED,
                         int cpu G_GNUC_UNUSED)
{
    enum { KNOWN_FLAGS = 29 };
    uint64_t flags;
    memcpy(&flags, &attr->read_format + 1, sizeof flags);
    for (size_t i = PERF_ATTR_SIZE_VER5; i < attr->size; i++)
        if (((const char *)attr)[i])
            return E2BIG;
    return flags >> KNOWN_FLAGS || attr->read_format >= PERF_FORMAT_LOST ||
                   attr->sample_type >= PERF_SAMPLE_AUX
               ? EINVAL
               : 0;
}

TEST(an_old_kernel_gives_names_and_stacks)
{
    needs_sampling();
    stand_in_kernel(as_linux_4_18);
    const struct snapshot *snapshot = capture_here(
        (struct capture_request){
            .target.no_inherit = true, .duration = 300 * MILLISECOND, .stacks.mode = STACKS_WHOLE},
        start_ready("$WORKLOAD split"));
    require(samples_of(snapshot, "hot_other") > 20 && snapshot->tallies[TALLY_STACKS] > 20);
}

/* Plays seconds in which viewer would cost `percent` at the full rate. */
static unsigned govern(struct governor *governor, unsigned slowdown, unsigned seconds,
                       unsigned percent)
{
    while (seconds--)
        slowdown =
            governor_review(governor, governor->at + SECOND,
                            governor->cpu_time + SECOND / 100 * percent / slowdown, slowdown);
    return slowdown;
}

TEST(the_rate_follows_a_lasting_cost_down_and_up)
{
    struct governor governor = {0};
    assert_int_equal(govern(&governor, 1, 2, 100), 1);
    assert_int_equal(govern(&governor, 1, 100, 4), 1);
    assert_int_equal(govern(&governor, 1, 3, 30), 8);
    assert_int_equal(govern(&governor, 8, 100, 30), 8);
    assert_int_equal(govern(&governor, 8, 100, 1), 1);
}

static void *burn(void *until)
{
    while (clock_now() < *(uint64_t *)until)
        for (uint64_t rest = clock_now() + 2 * MILLISECOND; clock_now() < rest || usleep(10000);) {
        }
    return NULL;
}

/* The capture runs in this process, so a busy thread here counts as its cost. */
TEST(shares_and_cores_stay_right_when_the_rate_is_lowered)
{
    needs_sampling();
    needs_two_cpus();
    int workload = start_ready("$WORKLOAD split");
    clockid_t its_clock;
    require(clock_getcpuclockid(workload, &its_clock) == 0);
    uint64_t before = clock_read(its_clock);

    uint64_t until = clock_now() + 5 * SECOND;
    pthread_t burner;
    pthread_create(&burner, NULL, burn, &until);
    const struct snapshot *snapshot =
        capture_here((struct capture_request){.duration = 5 * SECOND}, workload);
    pthread_join(burner, NULL);
    assert_contains(notes_of(snapshot), "the rate is lowered");

    double busy = clock_seconds(measure_cpu_time(snapshot->totals, snapshot->source->events));
    assert_near(busy / clock_seconds(clock_read(its_clock) - before), 1, 0.15);
    uint64_t full_rate_period = SECOND / snapshot->source->events->frequency;
    require(snapshot->totals->weight > snapshot->totals->samples * full_rate_period);

    double seventy =
        (double)snapshot_measure(snapshot, row_named(snapshot, "hot_seventy"), 0)->weight;
    double thirty =
        (double)snapshot_measure(snapshot, row_named(snapshot, "hot_thirty"), 0)->weight;
    assert_near(seventy / (seventy + thirty), 0.7, 0.1);
}
