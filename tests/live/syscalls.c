/* System calls that are timed and added up in the kernel. */
#include "symbols/machine.h"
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
