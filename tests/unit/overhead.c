/* The estimate of what the target loses, replayed. */
#include "engine/model/overhead.h"
#include "tests/support/stage.h"
#include "tests/support/testing.h"
#include "tests/support/timings.h"

enum { PID = 10, OTHER = 20, INTERRUPT = 10000 /* nanoseconds */ };

static const struct engine_settings usual = {SECOND, 10 * SECOND, .history = 64 << 20};

/* Ends a second with what the reader has read. A machine has idle CPUs unless it says otherwise. */
static void end_second(struct replay *replay, struct cost_record reading)
{
    struct cost_record *record =
        replay_record(replay, sizeof *record, RECORD_COST, reading.head.pid, 0);
    reading.head = record->head;
    reading.span = SECOND;
    reading.units.interrupt = reading.units.interrupt > 0 ? reading.units.interrupt : INTERRUPT;
    reading.idle_time = reading.busy_time ? reading.idle_time : SECOND;
    reading.resident_bytes = 11 << 20;
    *record = reading;
    replay_commit(replay);
    replay_until(replay, replay->now + SECOND);
}

static struct overhead overhead_of(struct replay *replay)
{
    replay_end(replay, replay->now);
    struct query query = {.span = FOREVER, .key_count = 1, .keys = {key_named("pid")}};
    return ask_engine(replay_engine(replay, usual), query)->overhead;
}

static double percent_when_sampled(int samples, double interrupt)
{
    struct replay *replay = replay_new("work");
    replay_samples(replay, samples, PID, PID, 0, REPLAY_KERNEL);
    replay_samples(replay, 1000, 0, 0, 1, REPLAY_KERNEL);
    end_second(replay, (struct cost_record){.units.interrupt = interrupt});
    return overhead_percent(overhead_of(replay));
}

TEST(sampling_costs_what_an_interrupt_does_on_this_machine)
{
    assert_float_equal(percent_when_sampled(1000, 10000), 1.05, 0.1);
    assert_float_equal(percent_when_sampled(4000, 10000), 1.05, 0.1);
    assert_float_equal(percent_when_sampled(1000, 2000), 0.25, 0.1);
}

static void make_calls(struct replay *replay, int pid, uint64_t count)
{
    replay_timing(replay, (struct replay_timing){.pid = pid,
                                                 .tid = pid,
                                                 .is_call = true,
                                                 .syscall = "read",
                                                 .count = count,
                                                 .time = count * 100});
}

static double percent_with_calls(uint64_t count, uint64_t target_time)
{
    struct replay *replay = replay_new("work");
    replay_time_syscalls(replay);
    make_calls(replay, PID, count);
    end_second(replay, (struct cost_record){.target_time = target_time});
    return overhead_percent(overhead_of(replay));
}

TEST(the_overhead_is_a_share_of_the_targets_time)
{
    double busy = percent_with_calls(400000, SECOND);
    assert_true(busy > DEAR_OVERHEAD);
    assert_float_equal(percent_with_calls(400000, 4 * SECOND), busy / 4, 0.01);
    assert_true(percent_with_calls(400000000, SECOND) < 100);
}

TEST(a_program_that_is_nearly_idle_loses_next_to_nothing)
{
    assert_true(percent_with_calls(400, MILLISECOND) < 0.1);
}

TEST(under_a_question_the_overhead_is_its_processs)
{
    struct replay *replay = replay_new("work");
    replay_time_syscalls(replay);
    const struct cost_record reading = {.head.pid = PID, .target_time = SECOND};
    for (int second = 0; second < 2; second++) {
        make_calls(replay, PID, 400000);
        make_calls(replay, OTHER, 900000);
        end_second(replay, reading);
    }
    assert_float_equal(overhead_percent(overhead_of(replay)), percent_with_calls(400000, SECOND),
                       0.01);
}

static double percent_beside_viewer(uint64_t idle_time)
{
    struct replay *replay = replay_new("work");
    for (uint64_t second = 1; second <= 100; second++)
        end_second(replay, (struct cost_record){.cpu_time = second * SECOND / 5,
                                                .target_time = SECOND * 9 / 10,
                                                .busy_time = 2 * SECOND,
                                                .idle_time = idle_time});
    return overhead_percent(overhead_of(replay));
}

TEST(viewers_own_time_counts_only_where_no_cpu_is_free)
{
    assert_float_equal(percent_beside_viewer(SECOND), 0, 0.01);
    assert_float_equal(percent_beside_viewer(0), 10, 1.5);
}

TEST(without_readings_there_is_no_estimate)
{
    struct replay *replay = replay_new("work");
    replay_samples(replay, 1000, PID, PID, 0, REPLAY_KERNEL);
    replay_until(replay, SECOND);
    assert_int_equal(overhead_of(replay).out_of, 0);
}

TEST(the_header_marks_the_overhead_only_while_it_is_dear)
{
    struct replay *replay = replay_new("work");
    replay_samples(replay, 1000, PID, PID, 0, REPLAY_KERNEL);
    end_second(replay, (struct cost_record){0});
    struct stage *stage = stage_new(replay, "-a", 80, 24, "C.UTF-8");
    stage_settle(stage);
    assert_contains(stage_text(stage), "lost 0  overhead ~1%  self");

    replay_samples(replay, 1000, PID, PID, 0, REPLAY_KERNEL);
    end_second(replay, (struct cost_record){.units.interrupt = 200000});
    stage_settle(stage);
    assert_contains(stage_text(stage), "lost 0  ! overhead ~20%  self");
}
