#include "tests/support/replay.h"
#include "tests/support/testing.h"

static const struct engine_settings usual = {SECOND, 10 * SECOND, .history = 64 << 20};

static struct query by(enum key_id first, enum key_id second)
{
    return (struct query){.keys = {&fixed_keys[first], &fixed_keys[second]},
                          .key_count = first == second ? 1 : 2};
}

TEST(a_fork_inherits_mappings_and_an_exec_drops_them)
{
    struct replay *replay = replay_new("");
    replay_task(replay, RECORD_FOUND, 10, 10, "shell");
    replay_map(replay, 10, 0x1000, 0x1000, "/nowhere/sh");
    replay_fork(replay, 10, 11, 11);
    replay_samples(replay, 1, 11, 11, 0, 0x1800);
    replay_task(replay, RECORD_EXEC, 11, 11, "cc");
    replay_samples(replay, 2, 11, 11, 0, 0x1800);
    replay_map(replay, 11, 0x1000, 0x1000, "/nowhere/cc");
    replay_samples(replay, 4, 11, 11, 0, 0x1800);
    replay_samples(replay, 8, 10, 10, 0, 0x1800);
    replay_end(replay, SECOND);
    const struct snapshot *snapshot =
        ask_engine(replay_engine(replay, usual), by(KEY_PID, KEY_DSO));
    assert_int_equal(samples_of(snapshot, "11 shell sh"), 1);
    assert_int_equal(samples_of(snapshot, "11 cc [unknown]"), 2);
    assert_int_equal(samples_of(snapshot, "11 cc cc"), 4);
    assert_int_equal(samples_of(snapshot, "10 shell sh"), 8);
}

TEST(a_process_outlives_its_main_thread_and_a_reused_pid_is_another)
{
    struct replay *replay = replay_new("");
    replay_task(replay, RECORD_EXEC, 10, 10, "first");
    replay_map(replay, 10, 0x1000, 0x1000, "/nowhere/first");
    replay_fork(replay, 10, 10, 12);
    replay_task(replay, RECORD_EXIT, 10, 10, "");
    replay_until(replay, 5 * SECOND);
    replay_samples(replay, 1, 10, 12, 0, 0x1800);
    replay_task(replay, RECORD_EXIT, 10, 12, "");
    replay_samples(replay, 2, 10, 12, 0, 0x1800);
    replay_task(replay, RECORD_FOUND, 1, 1, "init");
    replay_fork(replay, 1, 10, 10);
    replay_samples(replay, 4, 10, 10, 0, 0x1800);
    replay_end(replay, 6 * SECOND);
    const struct snapshot *snapshot =
        ask_engine(replay_engine(replay, usual), by(KEY_PID, KEY_DSO));
    assert_int_equal(samples_of(snapshot, "10 first first"), 3);
    assert_int_equal(samples_of(snapshot, "10 init [unknown]"), 4);
}

TEST(a_scan_that_an_exec_overtook_changes_nothing)
{
    struct replay *replay = replay_new("");
    replay->now = 2;
    replay_task(replay, RECORD_EXEC, 10, 10, "new");
    replay->now = 1;
    replay_task(replay, RECORD_FOUND, 10, 10, "old");
    replay_map(replay, 10, 0x1000, 0x1000, "/nowhere/old");
    replay_samples(replay, 1, 10, 10, 0, 0x1800);
    replay_end(replay, SECOND);
    assert_int_equal(samples_of(ask_engine(replay_engine(replay, usual), by(KEY_COMM, KEY_DSO)),
                                "new [unknown]"),
                     1);
}

TEST(a_renamed_thread_is_one_thread_and_two_names)
{
    struct replay *replay = replay_new("work");
    replay_task(replay, RECORD_FOUND, 10, 11, "before");
    replay_samples(replay, 1, 10, 11, 0, REPLAY_KERNEL);
    replay_task(replay, RECORD_RENAME, 10, 11, "after");
    replay_samples(replay, 2, 10, 11, 0, REPLAY_KERNEL);
    replay_end(replay, SECOND);
    struct engine *engine = replay_engine(replay, usual);
    assert_int_equal(samples_of(ask_engine(engine, by(KEY_TID, KEY_TID)), "11 after"), 3);
    assert_int_equal(samples_of(ask_engine(engine, by(KEY_COMM, KEY_COMM)), "before"), 1);
}

TEST(idle_time_is_no_row_but_interrupts_on_an_idle_cpu_are)
{
    struct replay *replay = replay_new("default_idle net_rx_action");
    replay_samples(replay, 90, 0, 0, 0, REPLAY_KERNEL);
    replay_samples(replay, 10, 0, 0, 0, REPLAY_KERNEL + 0x100);
    replay_end(replay, SECOND);
    const struct snapshot *snapshot =
        ask_engine(replay_engine(replay, usual), by(KEY_SYMBOL, KEY_SYMBOL));
    assert_int_equal(snapshot->totals->samples, 10);
    assert_int_equal(samples_of(snapshot, "net_rx_action"), 10);
}

TEST(the_window_holds_exactly_the_samples_taken_in_it)
{
    enum { STEPS = 3000, STEP = 10 * MILLISECOND, WINDOW = 250, REFRESH = 30 };
    struct replay *replay = replay_new("work");
    struct engine *engine = replay_engine(replay, (struct engine_settings){(uint64_t)REFRESH * STEP,
                                                                           (uint64_t)WINDOW * STEP,
                                                                           .history = 64 << 20});
    uint64_t sums[STEPS + 1] = {0};
    for (uint64_t step = 0; step < STEPS;) {
        uint32_t count = random_below(4);
        replay->now = step * STEP + random_below(2) * (STEP - 1);
        replay_samples(replay, (int)count, 10, 10, 0, REPLAY_KERNEL);
        sums[step + 1] = sums[step] + count;
        if (++step % REFRESH)
            continue;
        replay_until(replay, step * STEP);
        const struct snapshot *snapshot =
            ask_engine(engine, (struct query){.end = step * STEP, .span = (uint64_t)WINDOW * STEP});
        assert_int_equal(snapshot->totals->samples, sums[step] - sums[step - MIN(step, WINDOW)]);
        assert_int_equal(snapshot->to - snapshot->from, MIN(step, WINDOW) * STEP);
    }
}

TEST(totals_and_names_stay_exact_when_slices_merge_and_tables_are_swept)
{
    struct replay *replay = replay_new("even odd");
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 0});
    for (int second = 0; second < 300; second++) {
        for (int pid = 100 + second * 150; pid < 250 + second * 150; pid++) {
            replay_task(replay, RECORD_EXEC, pid, pid, pid % 2 ? "one" : "two");
            replay_map(replay, pid, 0x1000, 0x1000, format("/nowhere/%d", pid));
            replay_samples(replay, 1, pid, pid, pid % 3,
                           REPLAY_KERNEL + (uint64_t)(pid % 2 * 0x100 + pid % 200));
            replay_task(replay, RECORD_EXIT, pid, pid, "");
        }
        replay_count(replay, RECORD_LOST, 2);
        replay_until(replay, (uint64_t)(second + 1) * SECOND);
    }
    replay_end(replay, 300 * SECOND);
    const struct snapshot *snapshot = ask_engine(engine, by(KEY_COMM, KEY_SYMBOL));
    assert_int_equal(samples_of(snapshot, "one odd"), 22500);
    assert_int_equal(samples_of(snapshot, "two even"), 22500);
    assert_int_equal(snapshot->tallies[TALLY_LOST], 600);
    assert_in_range(snapshot->timeline_count, 2, 16);
}
