/* Waits from the kernel's sums, replayed. */
#include <inttypes.h>

#include "engine/store/details.h"
#include "tests/support/answers.h"
#include "tests/support/testing.h"
#include "tests/support/timings.h"

enum { PID = 10, HOLDER = 20, OFF_CPU = 1, WAKEUPS = 2 };

#define MS MILLISECOND

static const struct engine_settings usual = {SECOND, 10 * SECOND, .history = 64 << 20};

static struct replay *with_sums(void)
{
    struct replay *replay = replay_new("schedule read futex unlock");
    require(replay_time_waits(replay) == OFF_CPU);
    replay_task(replay, RECORD_FOUND, PID, PID, "app");
    return replay;
}

static void tell(struct replay *replay, uint64_t time, struct replay_timing timing)
{
    replay_advance(replay, time);
    timing.pid = timing.pid ?: PID;
    timing.tid = timing.tid ?: timing.pid;
    replay_timing(replay, timing);
}

/* What the sweep at the end of a second finds: a state that began at `began`. */
static void sweep_at(struct replay *replay, uint64_t second, uint64_t began,
                     struct replay_timing timing)
{
    uint64_t time = second ? second * SECOND - 1 : 0;
    timing.message = MESSAGE_ONGOING;
    timing.time = time - began;
    tell(replay, time, timing);
}

static const struct replay_timing running = {.timed = TIMED_RUNNING};
static const struct replay_timing at_a_lock = {.syscall = "futex"};

static struct engine *end_with(struct replay *replay, uint64_t time,
                               struct engine_settings settings)
{
    replay_advance(replay, time - 1);
    replay_end(replay, time);
    return replay_engine(replay, settings);
}

/* Of the second that ends at `second`, or of the whole run for 0. */
static const struct snapshot *ask(struct engine *engine, const char *keys, uint64_t second)
{
    struct query query = query_by(engine_source_with(engine, (struct event_range){0}), keys);
    query.event = OFF_CPU;
    query.end = second * SECOND;
    query.span = second ? SECOND : FOREVER;
    return ask_engine(engine, query);
}

static const char *waits_text(struct engine *engine, const char *keys, uint64_t second)
{
    return rows_text(ask(engine, keys, second), OFF_CPU);
}

static struct times times_of(struct engine *engine, int tid, uint64_t second)
{
    const struct snapshot *snapshot = ask(engine, "tid", second);
    return snapshot->times[row_named(snapshot, format("%d app", tid))];
}

TEST(each_reason_follows_from_the_facts)
{
    static const struct {
        struct replay_timing facts;
        enum object_kind object;
        const char *reason;
    } cases[] = {
        {{.timed = TIMED_RUNNABLE, .syscall = "futex"}, .reason = "cpu"},
        {{.timed = TIMED_THROTTLED}, .reason = "throttled"},
        {{.syscall = "futex"}, .reason = "lock"},
        {{.syscall = "flock"}, OBJECT_IS_FILE, "lock"},
        {{.syscall = "write", .flags = TIMING_KERNEL_LOCK}, OBJECT_IS_FILE, "lock"},
        {{.syscall = "clock_nanosleep"}, .reason = "sleep"},
        {{.syscall = "fdatasync"}, OBJECT_IS_FILE, "disk"},
        {{.syscall = "read", .flags = TIMING_IO_WAIT}, OBJECT_IS_FILE, "disk"},
        {{.syscall = "read"}, OBJECT_IS_FILE, "other"},
        {{.syscall = "read"}, OBJECT_IS_PIPE, "pipe"},
        {{.syscall = "recvfrom"}, .reason = "network"},
        {{.syscall = "ppoll"}, .reason = "poll"},
        {{.syscall = "wait4"}, .reason = "child"},
        {{.syscall = "wait4", .flags = TIMING_STOPPED}, .reason = "other"},
        {{.flags = TIMING_IN_FAULT | TIMING_IO_WAIT}, .reason = "memory"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct replay *replay = with_sums();
        struct replay_timing timing = cases[i].facts;
        timing.time = 5;
        timing.object = cases[i].object ? replay_object(replay, PID, cases[i].object, "x") : 0;
        tell(replay, 10, timing);
        assert_string_equal(waits_text(end_with(replay, SECOND, usual), "reason", 0),
                            format("%s: 1 5\n", cases[i].reason));
    }
}

TEST(sums_are_counted_and_the_rest_of_the_time_is_time_running)
{
    struct replay *replay = with_sums();
    sweep_at(replay, 0, 0, running);
    uint64_t holder = replay_waker(replay, HOLDER, HOLDER, "holder");
    tell(replay, 300 * MS,
         (struct replay_timing){.syscall = "futex", .waker = holder, .count = 98, .time = 98 * MS});
    tell(replay, 400 * MS,
         (struct replay_timing){.syscall = "futex", .waker = holder, .count = 2, .time = 64 * MS});
    tell(replay, 500 * MS,
         (struct replay_timing){.timed = TIMED_RUNNABLE, .waker = OBJECT_IDLE, .time = 8 * MS});
    struct engine *engine = end_with(replay, SECOND, usual);
    assert_string_equal(waits_text(engine, "reason,waker,waker_tid", 0),
                        "cpu [idle] 0: 1 8000000\n"
                        "lock holder 20: 100 162000000\n");
    struct times times = times_of(engine, PID, 0);
    assert_int_equal(times.in[STATE_RUNNING], 830 * MS);
    assert_int_equal(times.in[STATE_PREEMPTED], 8 * MS);
    const struct snapshot *reasons = ask(engine, "reason", 0);
    const struct latency *lock = snapshot_latency(reasons, row_named(reasons, "lock"), OFF_CPU);
    assert_int_equal(lock->p50, MS);
    assert_int_equal(lock->p99, 32 * MS);
    assert_int_equal(lock->max, 32 * MS);
}

/* It is from 0.5 s to 3.25 s, and another goes on from 3.5 s. */
static struct replay *with_a_long_wait(void)
{
    struct replay *replay = with_sums();
    sweep_at(replay, 0, 0, running);
    for (uint64_t second = 1; second <= 3; second++)
        sweep_at(replay, second, 500 * MS, at_a_lock);
    tell(replay, 3250 * MS,
         (struct replay_timing){.syscall = "futex",
                                .waker = replay_waker(replay, HOLDER, HOLDER, "holder"),
                                .time = 2750 * MS,
                                .kernel_stack = "futex;schedule"});
    sweep_at(replay, 4, 3500 * MS, at_a_lock);
    return replay;
}

TEST(a_long_wait_gets_its_waker_its_stack_and_its_length_in_every_second_that_it_spans)
{
    struct engine *engine = end_with(with_a_long_wait(), 4 * SECOND, usual);
    assert_string_equal(waits_text(engine, "waker", 1), "holder: 1 500000000\n");
    assert_string_equal(waits_text(engine, "waker,symbol", 2), "holder schedule: 0 1000000000\n");
    assert_string_equal(waits_text(engine, "waker", 4), "[waiting]: 1 500000000\n"
                                                        "holder: 0 250000000\n");
    for (uint64_t second = 0; second <= 4; second++) {
        const struct snapshot *wakers = ask(engine, "waker", second);
        const struct latency *wait = snapshot_latency(wakers, row_named(wakers, "holder"), OFF_CPU);
        assert_in_range(wait->p50, 2749 * MS, 2750 * MS);
        assert_in_range(wait->max, 2749 * MS, 2751 * MS);
    }
    const struct latency *both = snapshot_latency(ask(engine, "reason", 0), 0, OFF_CPU);
    assert_in_range(both->p50, 499 * MS, 501 * MS);
    assert_in_range(both->p99, 2749 * MS, 2751 * MS);
}

TEST(a_report_that_keeps_its_cells_open_rewrites_them_too)
{
    struct replay *replay = with_a_long_wait();
    struct query query = query_by(&replay->source, "waker");
    query.event = OFF_CPU;
    query.span = query.end = FOREVER;
    struct engine_settings settings = {SECOND, FOREVER, .asking = ASKS_WHOLE_RUN,
                                       .first_query = &query, .is_only_query = true};
    struct engine *engine = end_with(replay, 4 * SECOND, settings);
    assert_string_equal(rows_text(ask_engine(engine, query), OFF_CPU), "[waiting]: 1 500000000\n"
                                                                       "holder: 1 2750000000\n");
}

TEST(a_wait_that_ends_before_its_sweep_is_not_taken_for_time_running)
{
    struct replay *replay = with_sums();
    sweep_at(replay, 0, 0, running);
    tell(replay, SECOND + 10, (struct replay_timing){.syscall = "futex", .time = 900 * MS + 10});
    struct engine *engine = end_with(replay, 2 * SECOND, usual);
    assert_int_equal(times_of(engine, PID, 1).in[STATE_RUNNING], 100 * MS);
    assert_int_equal(times_of(engine, PID, 1).in[STATE_BLOCKED], 900 * MS);
    assert_string_equal(waits_text(engine, "reason", 0), "lock: 1 900000010\n");
}

/* The second thread's long wait has every slice revised. */
TEST(a_wait_that_a_gap_ends_does_not_get_the_waker_of_the_next)
{
    struct replay *replay = with_sums();
    replay_task(replay, RECORD_FOUND, PID, PID + 1, "app");
    struct replay_timing napping = {.tid = PID + 1, .syscall = "nanosleep"}, locking = at_a_lock;
    replay_advance(replay, 200 * MS);
    replay_gap(replay, 1500 * MS);
    sweep_at(replay, 1, 0, at_a_lock);
    sweep_at(replay, 2, 1800 * MS, at_a_lock);
    sweep_at(replay, 2, 0, napping);
    locking.time = 700 * MS;
    locking.waker = replay_waker(replay, HOLDER, HOLDER, "holder");
    tell(replay, 2500 * MS, locking);
    napping.time = 2600 * MS;
    tell(replay, 2600 * MS, napping);
    struct engine *engine = end_with(replay, 3 * SECOND, usual);
    assert_contains(waits_text(engine, "reason,waker", 1), "lock [waiting]");
    assert_contains(waits_text(engine, "reason,waker", 2), "lock holder");
}

TEST(a_thread_that_sweeps_no_longer_find_is_no_longer_charged)
{
    struct replay *replay = with_sums();
    sweep_at(replay, 0, 0, at_a_lock);
    sweep_at(replay, 1, 0, at_a_lock);
    for (uint64_t second = 2; second <= 6; second++)
        sweep_at(replay, second, SECOND, (struct replay_timing){.tid = 11, .timed = TIMED_RUNNING});
    assert_string_equal(waits_text(end_with(replay, 6 * SECOND, usual), "reason", 0),
                        "lock: 1 2000000000\n");
}

TEST(a_wake_up_has_the_stack_of_the_waker_and_weighs_the_wait)
{
    struct replay *replay = with_sums();
    replay_task(replay, RECORD_FOUND, HOLDER, HOLDER, "holder");
    tell(replay, 100,
         (struct replay_timing){.message = MESSAGE_WAKEUP,
                                .pid = HOLDER,
                                .syscall = "futex",
                                .waker = replay_waker(replay, PID, PID, "app"),
                                .time = 70,
                                .kernel_stack = "unlock"});
    struct engine *engine = end_with(replay, SECOND, usual);
    struct query query = query_by(engine_source_with(engine, (struct event_range){0}),
                                  "comm,symbol,reason,woken_tid");
    query.event = WAKEUPS;
    const struct snapshot *snapshot = ask_engine(engine, query);
    assert_string_equal(rows_text(snapshot, WAKEUPS), "holder unlock lock 10: 1 70\n");
    assert_int_equal(snapshot->totals[OFF_CPU].weight, 0);
}

TEST(reasons_and_states_outlast_a_full_table_of_details_and_thinning)
{
    enum { WAKERS = MAX_DETAILS + 5000 };
    for (int is_small = 0; is_small <= 1; is_small++) {
        struct replay *replay = with_sums();
        sweep_at(replay, 0, 0, running);
        for (int i = 0; i < WAKERS; i++) {
            char name[16];
            g_snprintf(name, sizeof name, "waker%d", i);
            tell(replay, 10 * (uint64_t)(i + 1),
                 (struct replay_timing){.timed = i % 2 ? TIMED_RUNNABLE : TIMED_BLOCKED,
                                        .syscall = "futex",
                                        .waker = replay_waker(replay, HOLDER, 100 + i, name),
                                        .time = 1});
        }
        struct engine_settings settings = usual;
        settings.history = is_small ? 1 << 20 : usual.history;
        struct engine *engine = end_with(replay, 3 * SECOND, settings);
        assert_string_equal(waits_text(engine, "reason", 0),
                            format("cpu: %1$d %1$d\nlock: %1$d %1$d\n", WAKERS / 2));
        const struct snapshot *threads = ask(engine, "tid", 0);
        uint64_t preempted = 0;
        for (size_t row = 0; row < threads->row_count; row++)
            preempted += threads->times[row].in[STATE_PREEMPTED];
        assert_int_equal(preempted, WAKERS / 2);
        assert_contains(waits_text(engine, "reason,waker", 0), "lock [other]: ");
    }
}

enum { THREADS = 3, WAKER_COUNT = 3, SECONDS = 100 };

/* What really happens to threads. The messages tell it as the kernel's programs do. */
struct schedule {
    struct replay *replay;
    uint64_t gap_until, wakers[WAKER_COUNT];
    uint64_t by_waker[WAKER_COUNT], ended;
    struct {
        enum timed state;
        uint64_t began, ends;
        struct times times;
    } threads[THREADS];
};

static void start_state(struct schedule *schedule, int i, enum timed state)
{
    uint64_t now = schedule->replay->now,
             length = 1 + ((uint64_t)random_below(SECOND) * 8 >> random_below(12));
    schedule->threads[i].state = state;
    schedule->threads[i].began = now;
    schedule->threads[i].ends = MIN(now + length, SECONDS * SECOND - 2);
}

static void end_state(struct schedule *schedule, int i)
{
    static const enum thread_state states[] = {[TIMED_RUNNING] = STATE_RUNNING,
                                               [TIMED_BLOCKED] = STATE_BLOCKED,
                                               [TIMED_RUNNABLE] = STATE_PREEMPTED};
    struct replay *replay = schedule->replay;
    enum timed state = schedule->threads[i].state;
    uint64_t time = replay->now - schedule->threads[i].began;
    size_t waker = random_below(WAKER_COUNT);
    schedule->threads[i].times.in[states[state]] += time;
    if (state != TIMED_RUNNING) {
        schedule->by_waker[waker] += time;
        schedule->ended++;
    }
    if (state != TIMED_RUNNING && replay->now >= schedule->gap_until)
        tell(replay, replay->now,
             (struct replay_timing){.tid = PID + i,
                                    .timed = state,
                                    .syscall = "futex",
                                    .waker = schedule->wakers[waker],
                                    .time = time});
    if (state == TIMED_RUNNING)
        start_state(schedule, i, random_below(2) ? TIMED_BLOCKED : TIMED_RUNNABLE);
    else
        start_state(schedule, i, state == TIMED_BLOCKED ? TIMED_RUNNABLE : TIMED_RUNNING);
}

static void pass_until(struct schedule *schedule, uint64_t time)
{
    for (;;) {
        int next = 0;
        for (int i = 1; i < THREADS; i++)
            next = schedule->threads[i].ends < schedule->threads[next].ends ? i : next;
        if (schedule->threads[next].ends > time)
            break;
        replay_advance(schedule->replay, schedule->threads[next].ends);
        end_state(schedule, next);
        if (schedule->replay->now == SECONDS * SECOND - 2) {
            schedule->threads[next].state = TIMED_RUNNING;
            schedule->threads[next].ends = FOREVER;
            schedule->threads[next].times.in[STATE_RUNNING] += 2;
        }
    }
    replay_advance(schedule->replay, time);
}

/* A sweep now and then misses a thread whose state is about to change. */
static void sweep_all(struct schedule *schedule, uint64_t second)
{
    for (int i = 0; i < THREADS; i++)
        if (second % 2 == 0 || schedule->threads[i].ends > (second + 1) * SECOND - 2 ||
            random_below(4))
            sweep_at(schedule->replay, second, schedule->threads[i].began,
                     (struct replay_timing){
                         .tid = PID + i, .timed = schedule->threads[i].state, .syscall = "futex"});
}

static struct engine *play_schedule(struct schedule *schedule, bool has_gaps)
{
    struct replay *replay = schedule->replay = with_sums();
    for (int i = 0; i < WAKER_COUNT; i++)
        schedule->wakers[i] = replay_waker(replay, HOLDER, HOLDER + i, format("waker%d", i));
    for (int i = 0; i < THREADS; i++) {
        replay_task(replay, RECORD_FOUND, PID, PID + i, "app");
        start_state(schedule, i, TIMED_RUNNING);
    }
    sweep_all(schedule, 0);
    for (uint64_t second = 1; second <= SECONDS; second++) {
        if (has_gaps && second < SECONDS - 5 && !random_below(10)) {
            pass_until(schedule, second * SECOND - 1 - random_below(SECOND - 1));
            schedule->gap_until = MAX(schedule->gap_until, replay->now + random_below(SECOND));
            replay_gap(replay, schedule->gap_until);
        }
        pass_until(schedule, second * SECOND - 1);
        sweep_all(schedule, second);
    }
    /* Without a history, slices are merged while their waits go on. */
    struct engine_settings settings = {SECOND, SECOND,
                                       .history = random_below(2) ? usual.history : 0};
    return end_with(replay, SECONDS * SECOND, settings);
}

TEST(in_any_schedule_the_time_in_each_state_and_by_each_waker_is_exact)
{
    for (int round = 0; round < 10; round++) {
        struct schedule schedule = {0};
        struct engine *engine = play_schedule(&schedule, false);
        for (int i = 0; i < THREADS; i++)
            for (int state = 0; state < STATES; state++)
                assert_int_equal(times_of(engine, PID + i, 0).in[state],
                                 schedule.threads[i].times.in[state]);
        const struct snapshot *wakers = ask(engine, "waker", 0);
        assert_int_equal(wakers->totals[OFF_CPU].samples, schedule.ended);
        for (int i = 0; i < WAKER_COUNT; i++) {
            size_t row = row_named(wakers, format("waker%d", i));
            assert_int_equal(snapshot_measure(wakers, row, OFF_CPU)->weight, schedule.by_waker[i]);
        }
    }
}

TEST(with_gaps_what_is_counted_and_what_is_left_out_add_up_to_the_elapsed_time)
{
    for (int round = 0; round < 10; round++) {
        struct schedule schedule = {0};
        struct engine *engine = play_schedule(&schedule, true);
        uint64_t counted = 0;
        for (int i = 0; i < THREADS; i++)
            for (int state = 0; state < STATES; state++)
                counted += times_of(engine, PID + i, 0).in[state];
        assert_int_equal(ask(engine, "tid", 0)->tallies[TALLY_UNFOLLOWED],
                         (SECOND * THREADS * SECONDS - counted) / MS);
    }
}
