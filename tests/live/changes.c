/* Events that are added, removed and replaced while the others run, against the real kernel. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "engine/formats/pprof.h"
#include "engine/formats/recorder.h"
#include "tests/support/answers.h"
#include "tests/support/fixtures.h"
#include "tests/support/on_demand.h"
#include "tests/support/replay.h"
#include "tests/support/stand_in.h"

#define GETPPID "syscalls:sys_enter_getppid"
#define GETSID_PAIR "syscalls:sys_enter_getsid,syscalls:sys_exit_getsid"

static void finish_recording(struct engine *engine, struct recorder *recorder)
{
    engine_finish(engine);
    struct error error = {0};
    check(recorder_close(recorder, true, &error), "%s", error.message);
}

static size_t add(struct engine *engine, const char *events, int pid)
{
    struct error error = {0};
    struct event_range numbers;
    check(engine_add_events(engine, &(struct event_addition){.events = events, .pid = pid},
                            &numbers, &error),
          "%s", error.message);
    return numbers.first;
}

static const char *refusal_of(struct engine *engine, struct event_addition addition)
{
    struct error error = {0};
    require(!engine_add_events(engine, &addition, &(struct event_range){0}, &error));
    return format("%s", error.message);
}

static const struct measure *measure_of(const struct snapshot *snapshot, const char *label,
                                        size_t event)
{
    return snapshot_measure(snapshot, row_named(snapshot, label), event);
}

/* The run's own events are GETSID_PAIR, so number 2 is their latency. */
static void expect_counts_beside_steady_pairs(struct engine *engine, const struct program *program)
{
    order(program, "sp");
    size_t everywhere = add(engine, GETPPID, 0);
    order(program, "pc");
    size_t in_one = add(engine, GETPPID, program->pid);
    order(program, "pc");
    set_stacks(engine, true);
    order(program, "pc");
    remove_again(engine, everywhere);
    order(program, "pc");
    set_stacks(engine, false);
    remove_again(engine, in_one);
    order(program, "pc");
    uint64_t calls = stop_steady_work(program).calls;

    const struct snapshot *snapshot = whole_run(engine, "comm");
    assert_int_equal(everywhere, 3);
    assert_int_equal(in_one, 4);
    assert_string_equal(snapshot->source->events[everywhere].name, GETPPID);
    assert_string_equal(snapshot->source->events[in_one].name, format(GETPPID "@%d", program->pid));
    assert_int_equal(measure_of(snapshot, "on_demand", everywhere)->samples, 6000);
    assert_int_equal(snapshot->totals[in_one].samples, 3000);
    for (size_t event = 0; event < 3; event++)
        assert_int_equal(measure_of(snapshot, "on_demand", event)->samples, calls);
}

TEST(added_events_count_exactly_and_leave_pairs_whole_in_a_process)
{
    needs_root();
    struct program program = start_program("one");
    expect_counts_beside_steady_pairs(start_engine(request_for(&program, GETSID_PAIR), NULL),
                                      &program);
}

TEST(added_events_count_exactly_and_leave_pairs_whole_in_a_command)
{
    needs_root();
    struct program program = start_program_after("one", "echo ready; read -n 1 <in");
    await_ready(program.child);
    struct capture_request request = request_for(&program, GETSID_PAIR);
    request.target = (struct target_request){.command_pid = program.pid, .command_name = "true"};
    struct engine *engine = start_engine(request, NULL);
    require(write(program.in, "-", 1) == 1);
    expect_counts_beside_steady_pairs(engine, &program);
}

TEST(an_event_for_one_process_of_the_machine_counts_no_other)
{
    needs_root();
    struct program chosen = start_program("one"), other = start_program("other");
    struct capture_request request = {.target.all_cpus = true,
                                      .events = {{"cpu-clock"}, .count = 1}};
    struct engine *engine = start_engine(request, NULL);
    size_t in_one = add(engine, GETPPID, chosen.pid);
    size_t everywhere = add(engine, GETPPID, 0);
    order(&chosen, "pc");
    order(&other, "pp");
    const struct snapshot *snapshot = whole_run(engine, "comm");
    assert_int_equal(snapshot->totals[in_one].samples, 1000);
    assert_int_equal(measure_of(snapshot, "on_demand", everywhere)->samples, 4000);
}

TEST(a_probe_comes_and_goes_and_a_pair_that_is_added_has_its_latency)
{
    needs_root();
    struct program program = start_program("one");
    struct engine *engine = start_engine(request_for(&program, "cpu-clock"), NULL);
    const char *pair =
        format("uprobe:%s:marked,uretprobe:%s:marked", scratch("on_demand"), scratch("on_demand"));
    size_t first = add(engine, pair, program.pid);
    order(&program, "p");
    remove_again(engine, first + 1);
    order(&program, "p");
    size_t again = add(engine, pair, program.pid);
    order(&program, "pp");

    const struct snapshot *snapshot = whole_run(engine, "comm");
    assert_string_equal(snapshot->source->events[first + 2].name, "latency");
    assert_contains(snapshot->source->events[again].name, "#2");
    assert_int_equal(snapshot->totals[first].samples, 1000);
    assert_int_equal(snapshot->totals[again + 1].samples, 2000);
    assert_int_equal(snapshot->totals[first + 2].samples, 3000);
}

/* As a user without privileges, who may not follow whole CPUs or sample the kernel. */
static int refuse_privileges(struct perf_event_attr *attr, int32_t tid, int cpu G_GNUC_UNUSED)
{
    return tid < 0 || !attr->exclude_kernel ? EACCES : 0;
}

TEST(events_come_and_go_without_privileges)
{
    needs_sampling();
    stand_in_kernel(refuse_privileges);
    struct program program = start_program("one");
    struct engine *engine = start_engine(request_for(&program, "cpu-clock"), NULL);
    order(&program, "f");
    size_t faults = add(engine, "page-faults/period=1,call-graph=no/", 0);
    order(&program, "f");
    set_stacks(engine, true);
    size_t own_faults = add(engine, "page-faults/period=1,call-graph=no/", program.pid);
    order(&program, "f");
    remove_again(engine, faults);
    order(&program, "ff");
    const struct snapshot *snapshot = whole_run(engine, "symbol");
    require(snapshot->source->follows_threads);
    assert_int_equal(measure_of(snapshot, "touch_pages", faults)->samples, 2000);
    assert_int_equal(measure_of(snapshot, "touch_pages", own_faults)->samples, 3000);
}

TEST(a_sleep_goes_on_under_its_stack_while_events_change)
{
    needs_root();
    struct program program = start_program("one");
    struct capture_request request = request_for(&program, "cpu-clock");
    request.switches = true;
    request.stacks.mode = STACKS_WHOLE;
    struct engine *engine = start_engine(request, NULL);
    order(&program, "-");
    uint64_t asleep = clock_now();
    remove_again(engine, add(engine, GETPPID, 0));
    set_stacks(engine, false);
    set_stacks(engine, true);
    uint64_t span = clock_now() - asleep;
    whole_run(engine, "comm");
    struct query query = query_by(NULL, "symbol");
    query.event = 1;
    require(measure_of(ask_engine(engine, query), "main", 1)->total > span * 9 / 10);
}

/* A second clock without stacks is not replaced, and so tells what the first should have got. */
TEST(stacks_come_and_go_with_no_time_missing_or_doubled)
{
    needs_sampling();
    enum { SWITCHES = 6, SLACK = 2 * SWITCHES + 2 /* samples, on each CPU */ };
    struct program program = start_program("one");
    struct capture_request request = request_for(&program, "cpu-clock,cpu-clock/call-graph=no/");
    request.frequency = 997;
    struct recorder *recorder;
    struct engine *engine = start_engine(request, &recorder);
    order(&program, "s");
    for (int i = 1; i <= SWITCHES; i++) {
        g_usleep(50000);
        set_stacks(engine, i % 2);
    }
    stop_steady_work(&program);
    const struct snapshot *snapshot = whole_run(engine, "symbol");
    double steady = (double)snapshot->totals[1].samples;
    require(steady > 0 && snapshot->is_partly_without_stacks);
    assert_near((double)snapshot->totals[0].samples, steady, SLACK + 4 * sqrt(steady));
    finish_recording(engine, recorder);
    assert_contains(must_run("$VIEWER -i $SCRATCH/data --stdio"), "samples have stacks");
}

static void expect_calls_of_brief_tasks(const struct program *program, const char *events,
                                        int switches)
{
    struct capture_request request = request_for(program, events);
    request.stacks.copy = 256; /* so that the rings hold seconds of calls, should the reader lag */
    struct engine *engine = start_engine(request, NULL);
    order(program, "b");
    for (int i = 1; i <= switches; i++) {
        g_usleep(5000 + random_below(5000));
        set_stacks(engine, i % 2);
    }
    uint64_t calls = stop_steady_work(program).calls;
    const struct snapshot *snapshot = whole_run(engine, "comm");
    for (size_t event = 0; event < 3; event++)
        assert_int_equal(snapshot->totals[event].samples, calls);
}

TEST(stacks_come_and_go_with_no_call_of_a_brief_task_missing)
{
    needs_root();
    struct program program = start_program("one");
    expect_calls_of_brief_tasks(&program, GETSID_PAIR, 40);
}

TEST(stacks_come_and_go_in_a_group_with_no_call_of_a_brief_task_missing)
{
    needs_root();
    struct program program = start_program("one");
    expect_calls_of_brief_tasks(&program, "{" GETSID_PAIR "}", 40);
}

static int open_slowly(struct perf_event_attr *attr G_GNUC_UNUSED, int32_t tid G_GNUC_UNUSED,
                       int cpu G_GNUC_UNUSED)
{
    g_usleep(3000);
    return 0;
}

/* On one CPU the kernel often swaps the events of a parent and its new child. */
TEST(a_group_opens_on_a_process_that_keeps_forking)
{
    needs_root();
    struct program program = start_program("one");
    must_run("taskset -p -c 0 %d", program.pid);
    struct engine *engine = start_engine(request_for(&program, "cpu-clock"), NULL);
    order(&program, "b");
    stand_in_kernel(open_slowly);
    size_t leader = add(engine, "{" GETPPID ",syscalls:sys_exit_getppid}", 0);
    order(&program, "pq");
    const struct snapshot *snapshot = whole_run(engine, "comm");
    assert_int_equal(snapshot->totals[leader].samples, 1000);
    assert_int_equal(snapshot->totals[leader + 1].samples, 1000);
}

TEST(a_child_is_followed_though_stacks_come_and_go_in_the_middle_of_its_fork)
{
    needs_root();
    struct program program = start_program("one");
    order(&program, "m");
    expect_calls_of_brief_tasks(&program, GETSID_PAIR, 10);
}

static size_t opened_without_stacks;

static int count_opened(struct perf_event_attr *attr, int32_t tid G_GNUC_UNUSED,
                        int cpu G_GNUC_UNUSED)
{
    bool owns_ring = attr->watermark;
    opened_without_stacks += !owns_ring && !(attr->sample_type & PERF_SAMPLE_CALLCHAIN);
    return 0;
}

TEST(turning_stacks_on_opens_only_the_events_that_get_them)
{
    needs_root();
    struct program program = start_program("one");
    struct capture_request request = request_for(&program, "cpu-clock,cpu-clock/call-graph=no/");
    struct engine *engine = start_engine(request, NULL);
    opened_without_stacks = 0;
    stand_in_kernel(count_opened);
    set_stacks(engine, true);
    assert_int_equal(opened_without_stacks, 0);
    /* The events that stayed have moved to larger rings, and still tell of new processes. */
    for (int i = 0; i < 200; i++)
        order(&program, "c");
    const struct snapshot *snapshot = whole_run(engine, "comm");
    assert_int_equal(snapshot->row_count, 1);
    require(measure_of(snapshot, "on_demand", 1)->samples > 0);
}

TEST(added_events_are_in_recordings_and_saved_snapshots)
{
    needs_root();
    struct program program = start_program("one");
    struct recorder *recorder;
    struct engine *engine = start_engine(request_for(&program, GETSID_PAIR), &recorder);
    size_t added = add(engine, GETPPID, 0);
    order(&program, "pp");
    remove_again(engine, added);
    whole_run(engine, "comm");
    FILE *file = fopen(scratch("saved"), "w");
    require(file);
    pprof_write(file, ask_engine(engine, (struct query){.shape = SHAPE_ARCHIVE, .no_lines = true}));
    require(fclose(file) == 0);
    finish_recording(engine, recorder);

    static const char *const files[] = {"data", "saved"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        struct json_object *report = report_of(
            "$VIEWER -i $SCRATCH/%s -e " GETPPID " -s __syscall_nr --format json", files[i]);
        assert_string_equal(json_object_get_string(member_at(report, "/events/0/name")), GETPPID);
        assert_near(number_at(report, "/events/0/samples"), 2000, 0);
    }
    assert_contains(must_run("$VIEWER -i $SCRATCH/saved --stdio"), GETPPID ": counted only from");
    needs_program("perf");
    assert_string_equal(
        must_run("perf script -i $SCRATCH/data -F event | grep -c sys_enter_getppid"), "2000\n");
}

TEST(a_refused_addition_says_why_and_changes_nothing)
{
    needs_root();
    struct program program = start_program("one"), other = start_program("other");
    struct engine *engine = start_engine(request_for(&program, "cpu-clock"), NULL);
    assert_contains(refusal_of(engine, (struct event_addition){.events = "nonsense"}), "nonsense");
    assert_contains(
        refusal_of(engine, (struct event_addition){.events = GETPPID, .pid = other.pid}),
        "is not a running process of");
    assert_contains(refusal_of(engine, (struct event_addition){.events = GETPPID, .filter = "(("}),
                    "does not accept the filter");
    assert_contains(refusal_of(engine, (struct event_addition){.events = "syscalls:sys_enter_*"}),
                    "no more than 256 added events");
    size_t added = add(engine, GETPPID, 0);
    assert_int_equal(added, 1);
    order(&program, "p");
    remove_again(engine, added);
    require(!engine_remove_events(engine, added, &(struct error){0}));
    assert_int_equal(whole_run(engine, "comm")->totals[added].samples, 1000);
    assert_contains(refusal_of(engine, (struct event_addition){.events = GETPPID}), "any more");
}
