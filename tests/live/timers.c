/* That timing in the kernel counts all of the target and nothing else, whatever changes meanwhile.
 */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "tests/support/answers.h"
#include "tests/support/ledger.h"
#include "tests/support/on_demand.h"
#include "tests/support/replay.h"

#define CALLS "$VIEWER --format json --duration 60 --syscalls -s comm,id "
#define FALLEN_BACK "costs the target more"

static double calls_in(struct json_object *report, int event, const char *rows)
{
    return sum_in(report, event, "samples", format("%s;id=%d", rows, SYS_getppid));
}

static struct child *start_viewer(const char *options)
{
    struct child *viewer = start("exec " CALLS "%s", options);
    await_watching(viewer->pid);
    return viewer;
}

static struct json_object *stop_viewer(struct child *viewer)
{
    kill(viewer->pid, SIGINT);
    return parse_report(succeeded(finish(viewer)));
}

/* They all watch at once, and so does a viewer with the plain tracepoint. */
TEST(each_kind_of_target_has_all_its_calls_and_no_others)
{
    needs_timing();
    needs_unprivileged_sampling();
    const char *cgroup = make_cgroup(format("viewer-test-%d", getpid()), false);
    struct ledger ledger = ledger_await(
        start("echo $$ >%s/cgroup.procs; exec $UNPRIVILEGED %s", cgroup, ledger_command()));
    struct program stranger = start_program("stranger");
    const struct {
        const char *options, *truth;
    } targets[] = {
        {format("-p %d", ledger.master), "/calls"},
        {format("-t %d", ledger.worker), "/own_calls"},
        {format("-u %ld", proc_owner(ledger.master)), "/calls"},
        {format("-G %s", cgroup), "/calls"},
    };
    struct child *viewers[G_N_ELEMENTS(targets)];
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        viewers[i] = start_viewer(targets[i].options);
    struct child *of_all = start_viewer("-a");
    struct child *of_master = start_viewer(format("--no-inherit -p %d", ledger.master));
    struct child *plain = start("exec $VIEWER --format json --duration 60 -e "
                                "raw_syscalls:sys_enter --filter 'id == %d' -s comm,id -p %d",
                                SYS_getppid, ledger.master);
    await_watching(plain->pid);
    ledger_begin();
    order(&stranger, "pc");
    ledger_await_books(&ledger);

    const char *rows = ledger_rows(&ledger, '?');
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        struct json_object *report = stop_viewer(viewers[i]);
        assert_lacks(json_text(report), FALLEN_BACK);
        for (int event = 0; event < 3; event++)
            check(calls_in(report, event, rows) == number_at(ledger.books, targets[i].truth),
                  "%s: %s\n%s", targets[i].options, json_text(ledger.books), json_text(report));
        assert_near(sum_of(report, "samples", "comm=on_demand"), 0, 0);
    }
    struct json_object *all = stop_viewer(of_all);
    assert_near(calls_in(all, 0, rows), number_at(ledger.books, "/calls"), 0);
    assert_near(calls_in(stop_viewer(of_master), 0, rows), 0, 0);
    assert_near(calls_in(stop_viewer(plain), 0, rows), number_at(ledger.books, "/calls"), 0);
}

TEST(a_command_is_timed_from_its_exec)
{
    needs_timing();
    struct program program = start_program_after("one", "echo ready; read -n 1 <in");
    await_ready(program.child);
    struct capture_request request = request_for(&program, SYSCALL_EVENTS);
    request.syscalls = true;
    request.target = (struct target_request){.command_pid = program.pid, .command_name = "true"};
    struct engine *engine = start_engine(request, NULL);
    require(write(program.in, "-", 1) == 1);
    order(&program, "pc");
    const struct snapshot *snapshot = whole_run(engine, "comm");
    require(snapshot->source->events[0].is_derived);
    require(snapshot_measure(snapshot, row_named(snapshot, "on_demand"), 0)->samples > 2000);
    assert_lacks(rows_text(snapshot, 0), "sh:");
}

/* Five jobs make their calls just after `join`, and five just after `leave`. */
static void expect_calls_of_joiners(const char *target, const char *join, const char *leave)
{
    must_run("cp /bin/sh $SCRATCH/ours; cp /bin/sh $SCRATCH/theirs");
    struct json_object *report =
        report_of(CALLS "%s -- bash -c 'for i in {1..5}; do (%s $SCRATCH/ours -c :); (%s "
                        "$SCRATCH/theirs -c :); done' # $UNPRIVILEGED",
                  target, join, leave);
    const char *exits = format("id=%d", SYS_exit_group);
    assert_near(sum_of(report, "samples", format("comm=ours;%s", exits)), 5, 0);
    assert_near(sum_of(report, "samples", format("comm=theirs;%s", exits)), 0, 0);
}

TEST(a_job_is_timed_while_it_has_the_user)
{
    needs_timing();
    expect_calls_of_joiners("-u 64124", "exec setpriv --reuid 64124",
                            "exec setpriv --euid 64124 setpriv --euid 0");
}

static void expect_calls_in_cgroup(bool in_version_1)
{
    needs_timing();
    const char *name = format("viewer-test-%d", getpid());
    const char *folder = make_cgroup(name, in_version_1);
    expect_calls_of_joiners(
        format("-G /%s", name),
        format("mkdir %s/$i; echo 0 >%s/$i/cgroup.procs; exec", folder, folder),
        format("echo 0 >%s/$i/cgroup.procs; echo 0 >%s/../cgroup.procs; rmdir %s/$i; exec", folder,
               folder, folder));
}

TEST(a_job_is_timed_while_it_is_below_the_version_1_cgroup)
{
    expect_calls_in_cgroup(true);
}

TEST(a_job_is_timed_while_it_is_below_the_version_2_cgroup)
{
    expect_calls_in_cgroup(false);
}

TEST(calls_on_other_cpus_are_left_out)
{
    needs_timing();
    needs_two_cpus();
    struct program on_it = start_program_after("one", "taskset -pc 0 $$ >/dev/null");
    struct program beside = start_program_after("other", "taskset -pc 1 $$ >/dev/null");
    order(&on_it, "-");
    order(&beside, "-");
    struct child *viewer = start_viewer(format("-C 0 -p %d,%d", on_it.pid, beside.pid));
    order(&on_it, "p");
    order(&beside, "pp");
    assert_near(calls_in(stop_viewer(viewer), 0, "comm=on_demand"), 1000, 0);
}

static uint64_t count_calls(struct engine *engine, size_t event, int number)
{
    const struct source *source = ask_engine(engine, query_by(NULL, "comm"))->source;
    struct query query = query_by(source, "id");
    query.event = event;
    const struct snapshot *snapshot = ask_engine(engine, query);
    uint64_t calls = 0;
    for (size_t row = 0; row < snapshot->row_count; row++)
        if (snapshot_values(snapshot, row)->number == number)
            calls += snapshot_measure(snapshot, row, event)->samples;
    return calls;
}

static size_t add_topic(struct engine *engine, struct event_addition addition)
{
    struct error error = {0};
    struct event_range numbers;
    check(engine_add_events(engine, &addition, &numbers, &error), "%s", error.message);
    return numbers.first;
}

/* The tracepoint makes the rings grow, and then shrink. */
TEST(no_call_is_lost_or_doubled_while_the_events_change)
{
    needs_timing();
    struct program program = start_program("one");
    struct capture_request request = request_for(&program, SYSCALL_EVENTS);
    request.syscalls = true;
    struct engine *engine = start_engine(request, NULL);
    order(&program, "sp");
    set_stacks(engine, true);
    order(&program, "pc");
    size_t added =
        add_topic(engine, (struct event_addition){.events = "syscalls:sys_enter_getpid"});
    order(&program, "pc");
    set_stacks(engine, false);
    remove_again(engine, added);
    order(&program, "pc");
    uint64_t steady = stop_steady_work(&program).calls;
    require(whole_run(engine, "comm")->source->events[0].is_derived);
    for (size_t event = 0; event < 3; event++) {
        assert_int_equal(count_calls(engine, event, SYS_getppid), 7000);
        assert_int_equal(count_calls(engine, event, SYS_getsid), steady);
    }
}

static bool holds_any_bpf(void)
{
    return strstr(must_run("ls -l /proc/%d/fd/ || true", getpid()), "anon_inode:bpf");
}

TEST(questions_come_and_go_and_leave_nothing_in_the_kernel)
{
    needs_timing();
    struct program program = start_program("one"), other = start_program("other");
    struct capture_request request = request_for(&program, "cpu-clock");
    request.target.pids = format("%d,%d", program.pid, other.pid);
    struct engine *engine = start_engine(request, NULL);
    const struct event_addition calls = {
        .events = SYSCALL_EVENTS, .pid = program.pid, .topic = "syscalls"};
    const struct event_addition waits = {.events = "cpu-clock",
                                         .pid = program.pid,
                                         .topic = "waits",
                                         .has_stacks = true,
                                         .has_switches = true};
    order(&program, "p");
    size_t of_calls = add_topic(engine, calls);
    require(holds_any_bpf());
    order(&program, "pc");
    order(&other, "p");
    size_t of_waits = add_topic(engine, waits);
    uint64_t began = clock_now();
    order(&program, "p");
    remove_again(engine, of_calls);
    order(&program, "p");
    assert_int_equal(add_topic(engine, calls), of_calls);
    order(&program, "p");
    uint64_t span = clock_now() - began;
    remove_again(engine, of_waits);
    remove_again(engine, of_calls);
    require(!holds_any_bpf());
    order(&program, "p");

    const struct snapshot *snapshot = whole_run(engine, "comm");
    assert_lacks(notes_text(snapshot), FALLEN_BACK);
    assert_int_equal(count_calls(engine, of_calls, SYS_getppid), 3000);
    assert_string_equal(snapshot->source->events[of_waits + 1].name, "off-cpu@waits");
    require(snapshot->totals[of_waits + 1].weight > span / 2);
}

/* The ledger's brief threads end while the ring is full, so their sums cannot wait. */
TEST(calls_for_which_the_ring_has_no_room_are_counted_as_lost)
{
    needs_timing();
    struct ledger ledger = ledger_await(start("exec %s", ledger_command()));
    struct child *viewer = start_viewer(format("-m 1 -p %d", ledger.master));
    kill(viewer->pid, SIGSTOP);
    ledger_begin();
    ledger_await_books(&ledger);
    kill(viewer->pid, SIGCONT);
    struct json_object *report = stop_viewer(viewer);
    double counted = sum_of(report, "samples", format("id=%d", SYS_getppid));
    double calls = number_at(ledger.books, "/calls"),
           lost = number_at(report, "/lost") / 2; /* each is an entry and an exit */
    check(counted < calls && counted + lost >= calls, "%g calls in %s", calls, json_text(report));
}

/* Without copies of the stack all records fit in the rings, however slow viewer is. */
static void expect_single_calls(const char *before, const char *options, const char *cause)
{
    struct json_object *report =
        report_of("unshare -m sh -c '%s " CALLS
                  "--off-cpu --call-graph fp %s -- dd if=/dev/zero of=/dev/null count=1000'",
                  before, options);
    require(sum_of(report, "samples", format("id=%d", SYS_write)) >= 1000);
    assert_contains(json_text(report), format("each switch " FALLEN_BACK ": %s", cause));
    assert_contains(json_text(report), format("and each " FALLEN_BACK ": %s", cause));
}

TEST(without_bpf_each_occurrence_is_a_record_and_a_note_says_why)
{
    needs_timing();
    expect_single_calls("mount -t tmpfs none /sys/kernel/btf &&", "", "BPF needs the kernel's BTF");
}

TEST(a_recording_has_single_occurrences)
{
    needs_root();
    expect_single_calls("", "--record $SCRATCH/data", "--record needs a record of each");
    require(number_at(report_of("$VIEWER -i $SCRATCH/data --format json"), "/events/0/samples") >
            2000);
}

TEST(a_script_has_each_call)
{
    needs_root();
    assert_contains(must_run("$VIEWER --syscalls --format script -- true"),
                    " 1 raw_syscalls:sys_enter: ");
}

/* The ring holds all that the caller's sums can take in that time, so nothing can be lost. */
TEST(calls_after_the_end_of_a_run_are_not_lost)
{
    needs_timing();
    struct child *caller = start("exec dd if=/dev/zero of=/dev/null bs=1");
    struct json_object *report = report_of(CALLS "--duration 0.2 -m 2048 -p %d", caller->pid);
    assert_near(number_at(report, "/lost"), 0, 0);
}
