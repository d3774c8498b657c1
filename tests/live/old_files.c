/*
 * viewer 0.1.0 wrote both files in one run of tests/fixtures/naps.s, with
 * `-g --off-cpu -e cpu-clock --syscalls`. The numbers here are those that it reported.
 */
#include "tests/support/fixtures.h"

#define SNAPSHOT "$VIEWER -i tests/fixtures/naps-0.1.0.pb.gz"
#define RECORDING "HOME=$SCRATCH $VIEWER -i tests/fixtures/naps-0.1.0.data"

enum { CLOCK, ENTRIES, EXITS, LATENCY, OFF_CPU };

static void expect_event(struct json_object *report, int event, double samples, double weight)
{
    assert_near(sum_in(report, event, "samples", "comm=naps"), samples, 0);
    assert_near(sum_in(report, event, "weight", "comm=naps"), weight, 0);
}

/* The program's own frames: a recording has the kernel's names only on the boot that made it. */
static const char *stacks_of(const char *viewer, const char *event)
{
    return must_run(
        "%s -e '%s' --format folded | sed -E 's/.*;(naps_start(;naps_[a-z]+)*).* /\\1 /'", viewer,
        event);
}

/* Returns the report by thread. */
static struct json_object *expect_samples_and_latency(const char *viewer)
{
    struct json_object *report = report_of("%s -s comm --format json", viewer);
    expect_event(report, CLOCK, 5, 5015045);
    expect_event(report, ENTRIES, 6, 6);
    expect_event(report, EXITS, 6, 6);
    expect_event(report, LATENCY, 5, 46370156);
    assert_near(sum_in(report, LATENCY, "p50_ns", ""), 2070719, 0);
    assert_near(sum_in(report, LATENCY, "p99_ns", ""), 20078999, 0);
    assert_near(sum_in(report, LATENCY, "max_ns", ""), 20080640, 0);
    assert_int_equal(json_object_array_length(member_at(report, "/notes")), 0);

    assert_string_equal(stacks_of(viewer, "cpu-clock"), "naps_start;naps_spin 5\n");
    assert_string_equal(stacks_of(viewer, "raw_syscalls:sys_enter"),
                        "naps_start 1\n"
                        "naps_start;naps_long;naps_sleep 2\n"
                        "naps_start;naps_short;naps_sleep 3\n");
    struct json_object *calls = report_of("%s -s id --format json", viewer);
    assert_near(sum_in(calls, LATENCY, "samples", "syscall=nanosleep"), 5, 0);
    return report;
}

TEST(a_snapshot_from_0_1_0_has_its_stacks_latency_and_time_off_the_cpu)
{
    struct json_object *report = expect_samples_and_latency(SNAPSHOT);
    expect_event(report, OFF_CPU, 6, 46342955);
    assert_near(sum_in(report, OFF_CPU, "running_percent", ""), 9.9978, 0);
    assert_near(sum_in(report, OFF_CPU, "preempted_percent", ""), 0.0493, 0);
    assert_near(sum_in(report, OFF_CPU, "blocked_percent", ""), 89.9529, 0);
    assert_string_equal(stacks_of(SNAPSHOT, "off-cpu"), "naps_start;naps_long;naps_sleep 40140\n"
                                                        "naps_start;naps_short;naps_sleep 6177\n"
                                                        "naps_start;naps_spin 25\n");
    assert_string_equal(stacks_of(SNAPSHOT, "latency"), "naps_start;naps_long;naps_sleep 40157\n"
                                                        "naps_start;naps_short;naps_sleep 6212\n");
}

TEST(a_recording_from_0_1_0_has_its_stacks_and_latency)
{
    build_naps();
    const char *cached =
        scratch(format(".debug/.build-id/%.2s/%s", NAPS_BUILD_ID, &NAPS_BUILD_ID[2]));
    must_run("mkdir -p %s && mv $SCRATCH/naps %s/elf", cached, cached);
    expect_samples_and_latency(RECORDING);
}
