/* System calls that are timed and added up in the kernel. */
#include <math.h>

#include "tests/support/fixtures.h"
#include "tests/support/folded.h"
#include "tests/support/python.h"

#define SYSCALLS "$VIEWER --syscalls --format json "

enum { ENTRIES, RETURNS, LATENCY };

static const char *scene(const char *arguments)
{
    needs_timing();
    return format("%s %s", built("workloads/syscalls"), arguments);
}

static void expect_calls(struct json_object *report, const char *name, double entries,
                         double returns, double timed)
{
    const char *where = format("syscall=%s", name);
    assert_near(sum_in(report, ENTRIES, "samples", where), entries, 0);
    assert_near(sum_in(report, RETURNS, "samples", where), returns, 0);
    assert_near(sum_in(report, LATENCY, "samples", where), timed, 0);
}

TEST(counts_bytes_and_errors_are_exact_in_a_storm)
{
    static const char *const options[] = {"", "-g"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        struct json_object *report =
            report_of(SYSCALLS "%s -- %s", options[i], scene("storm 50000"));
        expect_calls(report, "getppid", 200000, 200000, 200000);
        expect_calls(report, "writev", 200000, 200000, 200000);
        expect_calls(report, "fchdir", 200000, 200000, 200000);
        assert_near(sum_in(report, LATENCY, "bytes", "syscall=writev"), 7 * 200000, 0);
        assert_near(sum_in(report, LATENCY, "errors", "syscall=writev"), 0, 0);
        assert_near(sum_in(report, LATENCY, "errors", "syscall=fchdir"), 200000, 0);
    }
}

TEST(calls_that_return_twice_or_never_are_counted_as_they_happen)
{
    struct json_object *report = report_of(SYSCALLS "-- %s", scene("forks 20"));
    /* The command's own exec began before it was watched. */
    expect_calls(report, "execve", 20, 21, 20);
    expect_calls(report, "exit_group", 21, 0, 0);
    /* Twenty processes and twenty threads begin with a return. */
    double clones = sum_in(report, ENTRIES, "samples", "syscall=clone*");
    require(clones >= 40);
    expect_calls(report, "clone*", clones, clones + 40, clones);
}

TEST(a_call_that_outlasts_slices_is_counted_once)
{
    needs_timing();
    expect_calls(report_of(SYSCALLS "-- sleep 1.2"), "*nanosleep", 1, 1, 1);
}

TEST(a_32_bit_programs_calls_are_counted)
{
    needs_timing();
    if (run("gcc -m32 -o $SCRATCH/narrow tests/fixtures/calls32.c && $SCRATCH/narrow").status)
        test_skip("needs to build and run 32-bit programs");
    struct json_object *report = report_of(SYSCALLS "-- $SCRATCH/narrow");
    expect_calls(report, "writev", 1000, 1000, 1000);
    expect_calls(report, "exit_group", 1, 0, 0);
    assert_near(sum_in(report, LATENCY, "bytes", "syscall=writev"), 7000, 0);
    assert_near(sum_in(report, LATENCY, "errors", "syscall=fchdir"), 1000, 0);
}

/* Each caller reads a device of its own, so the exact sums by object are the truth. */
TEST(callers_that_share_a_site_get_their_shares_of_the_time)
{
    EVER_LONGER (milliseconds, 2000, "too many stacks are cut") {
        must_run("$VIEWER --syscalls -g -o $SCRATCH/calls.pb.gz -- %s",
                 scene(format("callers %d", milliseconds)));
        const char *folded =
            must_run("$VIEWER -i $SCRATCH/calls.pb.gz --format folded --no-inline");
        if (count_matching(folded, ";callers;read_(little|much);") <
            0.8 * count_matching(folded, "pread"))
            continue;
        struct json_object *report =
            report_of("$VIEWER -i $SCRATCH/calls.pb.gz --format json -s id,object");
        double much = sum_in(report, LATENCY, "weight", "object=/dev/zero");
        double little = sum_in(report, LATENCY, "weight", "object=/dev/full");
        assert_near(share_matching(folded, ";read_much;", ";callers;read_(little|much);"),
                    100 * much / (much + little), 12);
        /* Nothing of the hook is left. */
        expect_stacks(folded, ";read_zeroes;[^;]*pread[^;]*$", ";read_zeroes;", 100);
        return;
    }
}

/* It takes a tenth of a second. On a slow machine it can come before the unwind tables. */
TEST(one_long_call_among_a_million_has_its_own_stack)
{
    for (int calls = 1000000;; calls *= 2) {
        const char *folded =
            must_run(FOLDED "--syscalls -g -- %s", scene(format("rare %d", calls)));
        if (count_matching(folded, ";nap_once;nap;") >= 100000)
            return;
        check(calls < 16000000 && count_matching(folded, "\\[cut\\]") >= 100000, "%.6000s", folded);
    }
}

TEST(a_failing_call_has_its_own_stack_where_callers_share_a_site)
{
    needs_timing();
    scratch_file("fail.c", "void good() { for (int i = 0; i < 1000; i++) write(1, \"\", 0); }\n"
                           "void bad() { for (int i = 0; i < 13; i++) write(-1, \"\", 0); }\n"
                           "int main() { usleep(PAUSE); good(); bad(); usleep(PAUSE); }\n");
    EVER_LONGER (milliseconds, 200, "the failures had no whole stack") {
        must_run("cd $SCRATCH; gcc -w -include unistd.h -DPAUSE=%d000 fail.c -o fail && "
                 "$VIEWER --syscalls -g -o s.pb.gz -- ./fail",
                 milliseconds);
        const char *folded = must_run("$VIEWER -i $SCRATCH/s.pb.gz -e errors --format folded");
        assert_lacks(folded, ";good;");
        if (count_matching(folded, ";bad;") == 13)
            break;
    }
}

/* The command stops viewer for as long as it makes calls, so the small rings fill up. */
TEST(calls_that_a_full_ring_cannot_take_are_counted_as_lost)
{
    struct json_object *report =
        report_of(SYSCALLS "-g -m 16 -- sh -c 'kill -STOP $PPID; %s; kill -CONT $PPID'",
                  scene("storm 50000"));
    double counted = sum_in(report, LATENCY, "samples", "syscall=getppid") +
                     sum_in(report, LATENCY, "samples", "syscall=writev") +
                     sum_in(report, LATENCY, "samples", "syscall=fchdir");
    double lost = number_at(report, "/lost");
    /* An entry and a return are each a loss. The shell makes a few calls of its own. */
    check(lost > 0 && counted <= 600001 && fabs(counted + lost / 2 - 600000) < 3000,
          "%g were counted and %g lost", counted, lost);
}

TEST(a_system_call_has_its_python_frames)
{
    needs_timing();
    needs_program(DEBIAN_PYTHON);
    int pid = start_ready(DEBIAN_PYTHON " " SCENES " selecting");
    const char *wanted = ";<module>;selecting;.*select";
    fold_until(format("--syscalls -g -p %d", pid), wanted, 10000);
}
