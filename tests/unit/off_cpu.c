/* Time off the CPU, from replayed switches. Times without a unit are nanoseconds. */
#include <inttypes.h>

#include "tests/support/answers.h"
#include "tests/support/replay.h"
#include "tests/support/testing.h"

enum { PID = 10, OFF_CPU = 1 };

static const struct engine_settings usual = {SECOND, 10 * SECOND, .history = 64 << 20};

static struct replay *with_switches(void)
{
    struct replay *replay = replay_new("schedule read sleep interrupt");
    require(replay_derive_events(replay, true) == OFF_CPU);
    replay_task(replay, RECORD_FOUND, PID, PID, "app");
    return replay;
}

/* `caller` is the kernel function that the thread leaves the CPU from; NULL if its stack is lost.
 */
static void switch_out(struct replay *replay, uint64_t time, int tid, enum switch_kind kind,
                       const char *caller)
{
    replay_advance(replay, time);
    if (caller)
        replay_sample(replay,
                      (struct replay_sample){RECORD_SWITCH_STACK, PID, tid, SWITCH_EVENT,
                                             .kernel_stack = format("%s;schedule", caller)});
    replay_switch(replay, PID, tid, kind);
}

static void switch_in(struct replay *replay, uint64_t time, int tid)
{
    replay_advance(replay, time);
    replay_switch(replay, PID, tid, SWITCH_IN);
}

static struct engine *end_at(struct replay *replay, uint64_t time)
{
    replay_advance(replay, time - 1);
    replay_end(replay, time);
    return replay_engine(replay, usual);
}

static const char *off_cpu_stacks(struct engine *engine)
{
    return stacks_text(ask_engine(engine, query_of_calls(OFF_CPU)));
}

static const struct snapshot *by_thread(struct engine *engine)
{
    struct query query = query_by(NULL, "tid");
    query.event = OFF_CPU;
    return ask_engine(engine, query);
}

static const char *times_text(struct times times)
{
    return format("running %" PRIu64 ", preempted %" PRIu64 ", blocked %" PRIu64,
                  times.in[STATE_RUNNING], times.in[STATE_PREEMPTED], times.in[STATE_BLOCKED]);
}

static const char *times_of(const struct snapshot *snapshot, const char *label)
{
    require(snapshot->splits_time);
    return times_text(snapshot->times[row_named(snapshot, label)]);
}

TEST(time_is_split_by_state_and_charged_to_the_stack_that_left)
{
    struct replay *replay = with_switches();
    switch_in(replay, 0, PID);
    switch_out(replay, 101, PID, SWITCH_BLOCKED, "read");
    switch_in(replay, 1104, PID);
    switch_out(replay, 1111, PID, SWITCH_PREEMPTED, "interrupt");
    switch_in(replay, 1130, PID);
    switch_out(replay, 1200, PID, SWITCH_BLOCKED, NULL);
    switch_in(replay, 1250, PID);
    switch_out(replay, 1300, PID, SWITCH_BLOCKED, "read");
    struct engine *engine = end_at(replay, 2000);
    assert_string_equal(off_cpu_stacks(engine), "[no stack] 50\n"
                                                "interrupt;schedule 19\n"
                                                "read;schedule 1703\n");
    const struct snapshot *threads = by_thread(engine);
    assert_string_equal(times_of(threads, "10 app"), "running 228, preempted 19, blocked 1753");
    assert_string_equal(rows_text(threads, OFF_CPU), "10 app: 4 1772\n");
}

TEST(a_long_sleep_is_one_sample_and_weighs_in_each_second_that_it_spans)
{
    struct replay *replay = with_switches();
    switch_out(replay, SECOND + 7, PID, SWITCH_BLOCKED, "sleep");
    switch_in(replay, 4 * SECOND + 5, PID);
    struct engine *engine = end_at(replay, 6 * SECOND);
    static const uint64_t expected[] = {0, SECOND - 7, SECOND, SECOND, 5, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        struct query second = {.end = (i + 1) * SECOND, .span = SECOND};
        assert_int_equal(ask_engine(engine, second)->totals[OFF_CPU].weight, expected[i]);
    }
    assert_string_equal(rows_text(by_thread(engine), OFF_CPU), "10 app: 1 2999999998\n");
}

TEST(threads_that_never_switch_are_as_the_scan_found_them)
{
    struct replay *replay = with_switches();
    replay_sample(replay, (struct replay_sample){RECORD_SLEEPER, PID, 11, SWITCH_EVENT,
                                                 .kernel_stack = "sleep;schedule"});
    replay_switch(replay, PID, 11, SWITCH_FOUND_ASLEEP);
    replay_switch(replay, PID, 12, SWITCH_FOUND_ASLEEP);
    replay_switch(replay, PID, PID, SWITCH_FOUND_RUNNING);
    switch_in(replay, 300, 12);
    struct engine *engine = end_at(replay, 1000);
    assert_string_equal(off_cpu_stacks(engine), "[asleep since before the start] 300\n"
                                                "sleep;schedule 1000\n");
    assert_string_equal(times_of(by_thread(engine), "10 app"),
                        "running 1000, preempted 0, blocked 0");
}

TEST(a_switch_corrects_a_scan_that_looked_after_it)
{
    struct replay *replay = with_switches();
    replay_switch(replay, PID, PID, SWITCH_FOUND_ASLEEP);
    switch_out(replay, 400, PID, SWITCH_BLOCKED, "read");
    assert_string_equal(times_of(by_thread(end_at(replay, 1000)), "10 app"),
                        "running 400, preempted 0, blocked 600");
}

TEST(time_ends_at_an_exit_and_goes_to_the_new_name_at_an_exec)
{
    struct replay *replay = with_switches();
    switch_in(replay, 0, PID);
    replay_advance(replay, 100);
    replay_task(replay, RECORD_EXEC, PID, PID, "next");
    switch_out(replay, 130, PID, SWITCH_BLOCKED, "read");
    switch_in(replay, 150, PID);
    replay_advance(replay, 200);
    replay_task(replay, RECORD_EXIT, PID, PID, "");
    switch_out(replay, 210, PID, SWITCH_BLOCKED, "sleep"); /* a dead thread's last */
    const struct snapshot *names = ask_engine(end_at(replay, 3 * SECOND), query_by(NULL, "comm"));
    assert_string_equal(times_of(names, "app"), "running 100, preempted 0, blocked 0");
    assert_string_equal(times_of(names, "next"), "running 80, preempted 0, blocked 20");
}

TEST(no_sleep_is_charged_across_a_gap_and_a_note_tells_what_is_left_out)
{
    struct replay *replay = with_switches();
    switch_out(replay, 0, PID, SWITCH_BLOCKED, "read");
    replay_advance(replay, 10 * MILLISECOND);
    replay_gap(replay, 30 * MILLISECOND);
    switch_out(replay, 20 * MILLISECOND, PID, SWITCH_BLOCKED, "interrupt");
    switch_in(replay, 2510 * MILLISECOND, PID);
    switch_out(replay, 2997 * MILLISECOND, PID, SWITCH_BLOCKED, "sleep");
    struct engine *engine = end_at(replay, 3 * SECOND);
    assert_string_equal(off_cpu_stacks(engine), "read;schedule 10000000\n"
                                                "sleep;schedule 3000000\n");
    assert_int_equal(by_thread(engine)->tallies[TALLY_UNFOLLOWED], 2500);
    assert_contains(notes_text(by_thread(engine)), "500 ms of threads' time is left out");
}

TEST(a_scan_after_a_gap_resumes_the_count_without_the_old_stack)
{
    struct replay *replay = with_switches();
    switch_out(replay, 0, PID, SWITCH_BLOCKED, "read");
    replay_advance(replay, 10 * MILLISECOND);
    replay_gap(replay, 30 * MILLISECOND);
    replay_advance(replay, 30 * MILLISECOND);
    replay_switch(replay, PID, PID, SWITCH_FOUND_ASLEEP);
    struct engine *engine = end_at(replay, SECOND);
    assert_string_equal(off_cpu_stacks(engine), "[no stack] 970000000\n"
                                                "read;schedule 10000000\n");
    assert_int_equal(by_thread(engine)->tallies[TALLY_UNFOLLOWED], 20);
}

/* A file tells only when a loss ended, so nothing in that slice is trusted. */
TEST(in_a_file_a_loss_is_a_gap)
{
    struct replay *replay = with_switches();
    replay->source.is_recorded = true;
    switch_out(replay, 0, PID, SWITCH_BLOCKED, "read");
    replay_advance(replay, 110 * MILLISECOND);
    replay_count(replay, RECORD_LOST, 7);
    switch_in(replay, 140 * MILLISECOND, PID);
    struct engine *engine = end_at(replay, SECOND);
    assert_string_equal(off_cpu_stacks(engine), "read;schedule 100000000\n");
    assert_int_equal(by_thread(engine)->tallies[TALLY_LOST], 7);
    assert_int_equal(by_thread(engine)->tallies[TALLY_UNFOLLOWED], 40);
}

enum { THREADS = 4 };

/* What really happens to threads, and how much of it the records tell. */
struct schedule {
    struct replay *replay;
    uint64_t gap_until;
    struct {
        enum thread_state real, told;
        struct times times; /* by the state that was told */
    } threads[THREADS];
};

static void pass_time(struct schedule *schedule, uint64_t span)
{
    for (int i = 0; i < THREADS; i++)
        schedule->threads[i].times.in[schedule->threads[i].told] += span;
    replay_advance(schedule->replay, schedule->replay->now + span);
}

static void open_random_gap(struct schedule *schedule)
{
    uint64_t until = schedule->replay->now + random_below(200 * MILLISECOND);
    replay_gap(schedule->replay, until);
    schedule->gap_until = MAX(schedule->gap_until, until);
    for (int i = 0; i < THREADS; i++)
        schedule->threads[i].told = STATE_UNKNOWN;
}

/* In a gap, half of the records are lost. */
static void switch_random_thread(struct schedule *schedule)
{
    struct replay *replay = schedule->replay;
    int i = (int)random_below(THREADS);
    enum thread_state state = STATE_RUNNING;
    if (schedule->threads[i].real == STATE_RUNNING)
        state = random_below(2) ? STATE_BLOCKED : STATE_PREEMPTED;
    schedule->threads[i].real = state;
    if (replay->now >= schedule->gap_until)
        schedule->threads[i].told = state;
    else if (random_below(2))
        return;
    if (state == STATE_RUNNING)
        switch_in(replay, replay->now, PID + i);
    else if (state == STATE_BLOCKED)
        switch_out(replay, replay->now, PID + i, SWITCH_BLOCKED, "read");
    else
        switch_out(replay, replay->now, PID + i, SWITCH_PREEMPTED, "interrupt");
}

static void check_random_schedule(void)
{
    struct schedule schedule = {.replay = with_switches()};
    for (int i = 0; i < THREADS; i++) {
        replay_task(schedule.replay, RECORD_FOUND, PID, PID + i, "app");
        switch_in(schedule.replay, 0, PID + i);
        schedule.threads[i].real = schedule.threads[i].told = STATE_RUNNING;
    }
    for (int step = 0; step < 400; step++) {
        if (random_below(40))
            switch_random_thread(&schedule);
        else
            open_random_gap(&schedule);
        pass_time(&schedule, 1 + (random_below(400 * MILLISECOND) >> random_below(20)));
    }
    uint64_t elapsed = schedule.replay->now, counted = 0;
    replay_end(schedule.replay, elapsed);
    const struct snapshot *snapshot = by_thread(replay_engine(schedule.replay, usual));
    for (int i = 0; i < THREADS; i++) {
        const char *label = format("%d app", PID + i);
        assert_string_equal(times_of(snapshot, label), times_text(schedule.threads[i].times));
        for (int state = 0; state < STATES; state++)
            counted += snapshot->times[row_named(snapshot, label)].in[state];
    }
    assert_int_equal(snapshot->tallies[TALLY_UNFOLLOWED],
                     (THREADS * elapsed - counted) / MILLISECOND);
}

TEST(in_any_schedule_what_is_counted_and_what_is_left_out_add_up_to_the_elapsed_time)
{
    for (int round = 0; round < 10; round++)
        check_random_schedule();
}
