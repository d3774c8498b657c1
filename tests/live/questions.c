/* Questions about one process of a live run: their events, and the keys that ask them. */
#include "engine/capture/capture.h"
#include "engine/engine.h"
#include "engine/host/proc.h"
#include "tests/support/answers.h"
#include "tests/support/fixtures.h"
#include "tests/support/tmux.h"

static int start_clerk(const char *as)
{
    if (!g_file_test(scratch("clerk"), G_FILE_TEST_EXISTS))
        build_fixture("clerk", "gcc", "clerk.c", "-pthread");
    return start_ready("%s $SCRATCH/clerk", as);
}

static struct engine *start_engine(struct target_request target)
{
    struct error error = {0};
    struct source *source = engine_open_live(
        &(struct capture_request){.target = target, .events = {{"cpu-clock"}, .count = 1}}, &error);
    check(source, "%s", error.message);
    struct engine_settings settings = {
        .refresh = SECOND / 10, .window = SECOND, .history = 64 << 20};
    return test_keep(engine_start(source, &settings, NULL), (GDestroyNotify)engine_free);
}

/* Returns the event that answers it. */
static size_t add(struct engine *engine, struct event_addition addition)
{
    struct error error = {0};
    struct event_range numbers;
    check(engine_add_events(engine, &addition, &numbers, &error), "%s", error.message);
    return source_event_of_topic(engine_source_with(engine, numbers), numbers.first);
}

static size_t add_waits(struct engine *engine, int pid)
{
    return add(engine, (struct event_addition){.events = "cpu-clock",
                                               .pid = pid,
                                               .topic = "waits",
                                               .has_stacks = true,
                                               .has_switches = true});
}

/* The event before the derived one is the addition's own. */
static void remove_topic(struct engine *engine, size_t derived)
{
    struct error error = {0};
    check(engine_remove_events(engine, derived - 1, &error), "%s", error.message);
}

/* The run so far. */
static const struct snapshot *answer(struct engine *engine, const char *keys, size_t event)
{
    struct query query = query_by(engine_source_with(engine, (struct event_range){event, 1}), keys);
    query.span = FOREVER;
    query.event = event;
    query.waits_at_callers = query.is_one_topic = true;
    client_ask(engine_main_client(engine), &query);
    struct snapshot *snapshot =
        client_answer(engine_main_client(engine), clock_now() + 60 * SECOND);
    require(snapshot);
    return test_keep(snapshot, (GDestroyNotify)snapshot_free);
}

static void await_row(struct engine *engine, const char *keys, size_t event, const char *label)
{
    PATIENTLY ("%s never showed", label)
        if (strstr(rows_text(answer(engine, keys, event), event), label))
            break;
}

static void await_time(struct engine *engine, uint64_t time)
{
    PATIENTLY ("the run stands still") {
        const struct snapshot *snapshot = answer(engine, "pid", 0);
        if (snapshot->source->start + snapshot->to > time)
            break;
    }
}

TEST(waits_are_one_process_s_and_go_on_under_their_number_for_the_next)
{
    needs_root();
    int first = start_clerk(""), second = start_clerk("");
    struct engine *engine =
        start_engine((struct target_request){.pids = format("%d,%d", first, second)});
    size_t waits = add_waits(engine, first);
    await_row(engine, "symbol", waits, "take_nap");
    await_row(engine, "symbol", waits, "wait_for_ever");
    remove_topic(engine, waits);
    await_time(engine, clock_now());
    const struct snapshot *before = answer(engine, "pid", waits);
    assert_int_equal(before->row_count, 1);
    assert_int_equal(snapshot_values(before, 0)->number, first);
    assert_int_equal(answer(engine, "pid", 0)->tallies[TALLY_STACKS], 0);

    assert_int_equal(add_waits(engine, second), waits);
    require(engine_want_stacks(engine, true));
    await_row(engine, "pid", waits, format("%d", second));
    const struct snapshot *after = answer(engine, "pid", waits);
    assert_int_equal(after->source->event_count, before->source->event_count);
    g_autofree char *label = row_label(before, 0);
    assert_int_equal(snapshot_measure(after, row_named(after, label), waits)->weight,
                     before->totals[waits].weight);
}

TEST(waits_spread_to_those_who_hold_up_the_process)
{
    needs_timing();
    int front = start_ready("%s chain 600", built("workloads/waits"));
    int bystander = start_ready("%s lock 600", built("workloads/waits"));
    struct engine *engine = start_engine(
        (struct target_request){.pids = format("%d,%d,%s", front, bystander,
                                               g_strchomp(must_run("pgrep -d, -P %d", front)))});
    size_t waits = add_waits(engine, front);
    await_row(engine, "comm", waits, "middle");
    await_row(engine, "comm", waits, "back");
    assert_lacks(rows_text(answer(engine, "comm", waits), waits), "victim");
}

TEST(waits_of_listed_threads_leave_out_the_others)
{
    needs_root();
    int pid = start_clerk(""), other = start_clerk("");
    struct engine *engine =
        start_engine((struct target_request){.tids = format("%d,%d", pid, other)});
    size_t waits = add_waits(engine, pid);
    await_row(engine, "symbol", waits, "take_nap");
    await_time(engine, clock_now() + SECOND / 2);
    const struct snapshot *threads = answer(engine, "tid", waits);
    assert_int_equal(threads->row_count, 1);
    assert_int_equal(snapshot_values(threads, 0)->number, pid);
}

TEST(each_topic_of_a_user_s_process_has_its_own_latency)
{
    needs_root();
    int pid = start_clerk("$UNPRIVILEGED");
    struct engine *engine =
        start_engine((struct target_request){.user = format("%d", (int)proc_owner(pid))});
    size_t writes =
        add(engine,
            (struct event_addition){.events = "syscalls:sys_enter_write,syscalls:sys_exit_write",
                                    .pid = pid,
                                    .topic = "writes"});
    size_t naps = add(
        engine, (struct event_addition){.events = "uprobe:clerk:take_nap,uretprobe:clerk:take_nap",
                                        .pid = pid,
                                        .topic = "naps"});
    await_row(engine, "symbol", naps, "take_nap");
    await_row(engine, "comm", writes, "clerk");
    const struct snapshot *snapshot = answer(engine, "symbol", writes);
    assert_string_equal(snapshot->source->events[naps].name, "latency@naps");
    assert_lacks(rows_text(snapshot, writes), "take_nap");
}

/* The rows by call and object, once the fixture's last act shows in them. */
static const struct snapshot *watch_peers(enum call_choice calls, const char *last, size_t *event)
{
    needs_timing();
    needs_program("python3");
    int pid = start_ready("python3 tests/fixtures/peers.py $SCRATCH");
    struct engine *engine = start_engine((struct target_request){.pids = format("%d", pid)});
    *event =
        add(engine,
            (struct event_addition){.events = SYSCALL_EVENTS, .topic = "chosen", .calls = calls});
    scratch_file("go", "");
    await_row(engine, "error,id,object", *event, last);
    await_time(engine, clock_now() + SECOND / 5);
    return answer(engine, "error,id,object", *event);
}

/* Of the rows whose labels contain `part`. */
static struct measure sum_rows(const struct snapshot *snapshot, size_t event, const char *part)
{
    struct measure sum = {0};
    for (size_t row = 0; row < snapshot->row_count; row++) {
        g_autofree char *label = row_label(snapshot, row);
        if (strstr(label, part)) {
            sum.samples += snapshot_measure(snapshot, row, event)->samples;
            sum.weight += snapshot_measure(snapshot, row, event)->weight;
        }
    }
    return sum;
}

TEST(replies_are_timed_from_the_request_though_no_call_waits_for_them)
{
    size_t event;
    const struct snapshot *snapshot = watch_peers(CALLS_REPLIES, "unix:silent", &event);
    struct measure slow = sum_rows(snapshot, event, "127.0.0.1:"),
                   quick = sum_rows(snapshot, event, "unix:quick"),
                   silent = sum_rows(snapshot, event, "unix:silent");
    assert_int_equal(slow.samples, 10);
    assert_int_equal(quick.samples, 10);
    assert_int_equal(silent.samples, 1);
    assert_int_equal(sum_rows(snapshot, event, "127.0.0.2:").samples, 2);
    assert_int_equal(sum_rows(snapshot, event, "ECONNREFUSED").samples, 1);
    assert_int_equal(sum_rows(snapshot, event, "ENOTCONN").samples, 1);
    assert_int_equal(sum_rows(snapshot, event, "").samples, 23);
    require(slow.weight >= 500 * MILLISECOND && slow.weight + quick.weight < silent.weight);
}

TEST(of_all_calls_only_those_on_files_can_be_chosen)
{
    size_t event;
    const struct snapshot *snapshot = watch_peers(CALLS_ON_FILES, "/journal: 10 ", &event);
    assert_int_equal(sum_rows(snapshot, event, "/journal").samples, 11);
    assert_int_equal(sum_rows(snapshot, event, " /").samples,
                     sum_rows(snapshot, event, "").samples);
}

static int count_events_of(const char *pid)
{
    return (int)g_ascii_strtoll(run("ls -l /proc/%s/fd | grep -c perf_event", pid).out, NULL, 10);
}

/* Waits for the screen to match, and returns the pattern's first group. */
static const char *await_match(const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    char *found = NULL;
    PATIENTLY ("the screen never matched %s", pattern) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(regex, tmux("capture-pane -p"), 0, &match)) {
            found = g_match_info_fetch(match, 1);
            break;
        }
    }
    return test_keep(found, g_free);
}

static void leave_question(void)
{
    tmux("send-keys Escape");
    tmux_await("Stopped.");
}

TEST(a_question_of_the_whole_target_stays_in_other_views_and_is_found_in_its_file)
{
    needs_timing();
    needs_program("python3");
    int pid = start_ready("python3 tests/fixtures/peers.py $SCRATCH");
    tmux_start(100, 30);
    tmux_enter(format("sh -c 'cd $SCRATCH && exec $VIEWER -d 0.2 --window 60 -p %d'", pid));
    tmux_await("Symbol");
    tmux("send-keys x r");
    tmux_await("Counting from now");
    scratch_file("go", "");
    tmux_await("unix:silent");
    tmux("send-keys O");
    assert_contains(tmux_await("System call"), "latency@replies");
    tmux("send-keys s");
    tmux_await("Saved");
    tmux("send-keys q");
    tmux_expect_restored(0);
    tmux_enter("$VIEWER -i $SCRATCH/viewer-*.pb.gz");
    tmux_await("Symbol");
    tmux("send-keys O");
    tmux_await("unix:silent");
}

/* Waits until the stacks are on, and returns the size of the largest ring in kilobytes. */
static long ring_with_stacks(const char *option, const char *keys)
{
    tmux_enter(format("sh -c 'echo $$ >$SCRATCH/pid; exec prlimit --memlock=8388608 $UNPRIVILEGED "
                      "$VIEWER -C 0,1 -d 0.2 %s'",
                      option));
    tmux_await("Symbol");
    tmux(format("send-keys %s", keys));
    tmux_await("Total");
    const char *sizes = must_run("grep -A1 perf_event /proc/$(cat $SCRATCH/pid)/smaps | awk "
                                 "'/^Size/ { print $2 }' | sort -rn");
    tmux("send-keys q");
    tmux_expect_restored(0);
    return strtol(sizes, NULL, 10);
}

TEST(without_privileges_the_key_for_stacks_gets_the_rings_that_the_option_does)
{
    needs_root();
    needs_unprivileged_sampling();
    needs_two_cpus();
    start_ready("$UNPRIVILEGED taskset -c 0 sh -c 'echo ready; while :; do :; done'");
    tmux_start(100, 30);
    long by_option = ring_with_stacks("-g", "1");
    require(by_option > 4096);
    assert_int_equal(ring_with_stacks("", "g"), by_option);
}

TEST(one_key_asks_and_escape_leaves_nothing_behind)
{
    needs_root();
    tmux_start(100, 30);
    tmux_enter(
        format("sh -c 'echo $$ >$SCRATCH/pid; exec $VIEWER -d 0.2 --window 60 -e cpu-clock -p %d'",
               start_clerk("")));
    tmux_await("add_up");
    const char *viewer = g_strchomp(must_run("cat $SCRATCH/pid"));
    int descriptors = count_events_of(viewer);

    tmux("send-keys / a d d _ u p Enter x p");
    tmux_await("latency@probe");
    leave_question();
    tmux("send-keys x s");
    tmux_await("cpu-clock@stacks");
    tmux_await("serve_customer");
    leave_question();
    tmux("send-keys x w");
    tmux_await("idle is hidden");
    tmux("send-keys 1");
    tmux_await("wait_for_ever");
    leave_question();
    tmux("send-keys x c");
    tmux_await("latency@syscalls");
    tmux_await("write");
    tmux("send-keys / w r i t e Enter Enter");
    await_match("/dev/null +(write_entry)");
    leave_question();
    tmux("send-keys 1");
    tmux_await("Symbol");
    tmux("send-keys Escape");
    const char *screen = tmux_await("add_up");
    assert_lacks(screen, "latency");
    assert_lacks(screen, "Total");
    PATIENTLY ("descriptors are left open")
        if (count_events_of(viewer) == descriptors)
            break;
    /* Questions that are left before they start neither hold up the next nor leave anything. */
    for (int i = 0; i < 5; i++)
        tmux("send-keys x w Escape x c Escape");
    tmux("send-keys x s");
    tmux_await("cpu-clock@stacks");
    leave_question();
    PATIENTLY ("descriptors are left open")
        if (count_events_of(viewer) == descriptors)
            break;
    tmux("send-keys x c q");
    tmux_expect_restored(0);
}

TEST(a_question_keeps_its_range_when_paused_and_tells_of_its_process_s_exit)
{
    int clerk = start_clerk("");
    tmux_start(120, 30);
    tmux_enter(format("$VIEWER -d 0.2 --window 600 -e cpu-clock -p %d", clerk));
    tmux_await("add_up");
    await_match("last ([2-9]|\\d\\d+)[.0-9]* s");
    const char *run_start = await_match("target +(\\d+:\\d+:\\d+)");
    tmux("send-keys x s");
    tmux_await("cpu-clock@stacks");
    tmux_await("serve_customer");
    tmux("send-keys Space");
    assert_string_not_equal(await_match("(\\d+:\\d+:\\d+)[.0-9]*-\\d+:"), run_start);
    kill(clerk, SIGKILL);
    tmux_await("has exited, so nothing more is counted");
}
