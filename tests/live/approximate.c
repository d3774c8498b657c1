/* Runtimes with a walker, for a user who may not load BPF programs. */
#include "tests/support/python.h"
#include "tests/support/reports.h"

static int start_scene(const char *program, const char *script, const char *scene)
{
    needs_unprivileged_sampling();
    needs_program(program);
    must_run("cp %s $SCRATCH/script; chmod a+r $SCRATCH/script", script);
    return start_ready("$UNPRIVILEGED %s $SCRATCH/script %s", program, scene);
}

static const char *fold_unprivileged(int pid, const char *pattern, double least)
{
    const char *folded = "";
    for (int runs = 1; count_matching(folded, pattern) < least; runs++) {
        check(runs <= MOST_RUNS, "too few stacks match %s in\n%.6000s", pattern, folded);
        folded = format(
            "%s%s", folded,
            must_run("$UNPRIVILEGED $VIEWER --format folded -p %d --duration %d", pid, runs));
    }
    return folded;
}

TEST(python_is_an_event_of_its_own_that_says_what_it_is)
{
    int pid = start_scene(DEBIAN_PYTHON, SCENES, "lines");
    struct json_object *report;
    EVER_LONGER (milliseconds, 1000, "no function was read") {
        report = report_of("$UNPRIVILEGED $VIEWER --format json -p %d --duration %dms", pid,
                           milliseconds);
        if (strstr(json_text(report), "\"name\":\"approximate\"") &&
            sum_in(report, 1, "samples", "symbol=lines") >= 20)
            break;
    }
    assert_non_null(strstr(json_text(member_at(report, "/notes")), "are approximate"));
    assert_non_null(strstr(json_text(member_at(report, "/remedies")), "CAP_BPF"));
    /* No reading is joined to a sample of the kernel's. */
    assert_true(sum_in(report, 0, "samples", "dso=script") == 0);
    assert_true(sum_in(report, 1, "weight", "symbol=lines") >
                0.9 * sum_in(report, 1, "weight", ""));
}

TEST(tiny_alternating_functions_give_no_crossed_stacks)
{
    int pid = start_scene(DEBIAN_PYTHON, SCENES, "alternating");
    const char *folded = fold_unprivileged(pid, ";alternating", 200);
    expect_stacks(folded, "^(?!.*;left.*;right|.*;right.*;left)", ";alternating", 97);
}

/* Its child takes the CPU that it wakes on. */
TEST(a_thread_that_waits_for_a_cpu_is_not_charged_where_it_slept)
{
    int pid = start_scene(DEBIAN_PYTHON, SCENES, "napping");
    const char *folded = "";
    for (int runs = 1; count_matching(folded, ";napping") < 60; runs++) {
        check(runs <= MOST_RUNS, "too few readings in\n%.6000s", folded);
        folded = format(
            "%s%s", folded,
            must_run("$UNPRIVILEGED $VIEWER --format folded --no-inherit -p %d --duration %d", pid,
                     2 * runs));
    }
    check(count_matching(folded, ";napping;burn") >= 0.8 * count_matching(folded, ";napping"),
          "%.6000s", folded);
}

TEST(the_native_view_of_a_snapshot_is_of_the_kernels_samples)
{
    int pid = start_scene(DEBIAN_PYTHON, SCENES, "lines");
    EVER_LONGER (milliseconds, 2000, "no snapshot opened at Python's functions") {
        must_run("$UNPRIVILEGED $VIEWER --format pprof -p %d --duration %dms >$SCRATCH/s.pb.gz",
                 pid, milliseconds);
        if (strstr(must_run("$VIEWER -i $SCRATCH/s.pb.gz --format folded"), ";lines"))
            break;
    }
    const char *native = must_run("$VIEWER -i $SCRATCH/s.pb.gz --format folded --native");
    assert_non_null(strchr(native, ';'));
    assert_null(strstr(native, "[not read]"));
}

TEST(it_does_not_take_the_place_of_an_event_that_is_no_clock)
{
    needs_unprivileged_sampling();
    needs_program(DEBIAN_PYTHON);
    int pid = start_ready("$UNPRIVILEGED " DEBIAN_PYTHON " -c 'print(\"ready\", flush=True)\n"
                          "while True: bytearray(40 << 20)'");
    EVER_LONGER (milliseconds, 1000, "no function was read") {
        must_run("$UNPRIVILEGED $VIEWER -e page-faults --format pprof -p %d --duration %dms "
                 ">$SCRATCH/s.pb.gz",
                 pid, milliseconds);
        if (strstr(must_run("$VIEWER -i $SCRATCH/s.pb.gz --stdio"), "<module>"))
            break;
    }
    assert_null(strstr(must_run("$VIEWER -i $SCRATCH/s.pb.gz --format folded"), "<module>"));
}

TEST(php_has_its_split_roughly)
{
    int pid = start_scene("php", "tests/fixtures/scenes.php", "split");
    const char *folded = fold_unprivileged(pid, "Basket::", 300);
    assert_near(share_matching(folded, "Basket::total", "Basket::"), 75, 15);
}
