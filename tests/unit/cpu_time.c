/* The time of samples of cycles, and what of the idle task's is left out. */
#include "engine/store/cell_detail.h"
#include "tests/support/replay.h"
#include "tests/support/testing.h"

enum { FIRST_FUNCTION = 0, SECOND_FUNCTION = 0x100 };

static struct replay *replay_cycles(const char *kernel_functions, bool has_clock)
{
    struct replay *replay = replay_new(kernel_functions);
    replay->events[0] = (struct event_kind){
        .name = format("cycles"), .frequency = 1000, .tracks_time = has_clock, .role = ROLE_CYCLES};
    return replay;
}

static void add(struct replay *replay, enum record_type type, int pid, int cpu, uint16_t event,
                uint64_t offset, uint64_t period)
{
    struct sample_record *sample = replay_record(replay, sizeof *sample, type, pid, pid);
    sample->head.cpu = (uint16_t)cpu;
    sample->event = event;
    sample->ip = REPLAY_KERNEL + offset;
    sample->mode = MODE_KERNEL;
    sample->period = period;
    replay_commit(replay);
}

static const struct snapshot *by_symbol(struct replay *replay)
{
    replay_end(replay, SECOND);
    return ask_engine(
        replay_engine(replay, (struct engine_settings){SECOND, FOREVER, .history = 0}),
        (struct query){.keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1});
}

static uint64_t time_of(const struct snapshot *snapshot, const char *symbol)
{
    for (size_t row = 0; row < snapshot->row_count; row++)
        if (g_str_equal(snapshot_name(snapshot, row), symbol))
            return measure_cpu_time(snapshot_measure(snapshot, row, 0), snapshot->source->events);
    test_fail(__FILE__, __LINE__, "no row for %s", symbol);
}

TEST(time_follows_neither_the_number_of_samples_nor_their_cycles)
{
    struct replay *replay = replay_cycles("busy slow_and_brief", true);
    for (int i = 0; i < 1000; i++) {
        if (i % 4 == 0)
            add(replay, RECORD_CPU_TIME, 10, 0, 0, 0, 4 * MILLISECOND);
        if (i % 40 == 0)
            add(replay, RECORD_CPU_TIME, 20, 1, 0, 0, 4 * MILLISECOND);
        add(replay, RECORD_SAMPLE, 20, 1, 0, SECOND_FUNCTION, 100000);
        add(replay, RECORD_SAMPLE, 10, 0, 0, FIRST_FUNCTION, 4000000);
    }
    const struct snapshot *snapshot = by_symbol(replay);
    assert_int_equal(time_of(snapshot, "busy"), SECOND);
    assert_int_equal(time_of(snapshot, "slow_and_brief"), SECOND / 10);
    assert_int_equal(snapshot->tallies[TALLY_ACTIVITY], SECOND + SECOND / 10);
}

TEST(a_lowered_rate_changes_neither_time_nor_counts)
{
    struct replay *replay = replay_cycles("work", true);
    replay_count(replay, RECORD_SLOWED, 32);
    for (int i = 0; i < 31; i++) {
        add(replay, RECORD_CPU_TIME, 10, 0, 0, 0, SECOND / 31);
        add(replay, RECORD_SAMPLE, 10, 0, 0, FIRST_FUNCTION, 100000000);
    }
    const struct snapshot *snapshot = by_symbol(replay);
    assert_int_equal(snapshot->totals->samples, 31);
    assert_near(clock_seconds(time_of(snapshot, "work")), 1, 0.005);
}

TEST(interrupts_on_an_idle_cpu_take_no_time_from_tasks)
{
    struct replay *replay = replay_cycles("work net_rx_action", true);
    for (int i = 0; i < 100; i++) {
        add(replay, RECORD_CPU_TIME, 10, 0, 0, 0, 2 * MILLISECOND);
        add(replay, RECORD_SAMPLE, 10, 0, 0, FIRST_FUNCTION, 4000000);
        add(replay, RECORD_SAMPLE, 0, 0, 0, SECOND_FUNCTION, 2000000);
    }
    const struct snapshot *snapshot = by_symbol(replay);
    assert_int_equal(time_of(snapshot, "work"), 200 * MILLISECOND);
    assert_int_equal(time_of(snapshot, "net_rx_action"), 100 * MILLISECOND);
}

TEST(an_encoded_time_is_never_more_than_the_truth_and_close_to_it)
{
    for (int i = 0; i < 10000; i++) {
        uint64_t time = random_word() >> random_below(64);
        uint32_t detail = cpu_time_encode(time);
        uint64_t encoded = cpu_time_decode(detail);
        require(!detail_id(detail) && detail <= LOW_BITS(CELL_DETAIL_BITS) && encoded <= time);
        require(time > 400 * SECOND || time - encoded < MAX(MILLISECOND, time / 8));
    }
}

TEST(the_idle_loop_is_left_out_of_every_counter_alike)
{
    struct replay *replay = replay_cycles("acpi_processor_ffh_cstate_enter work", false);
    replay->events[1] =
        (struct event_kind){.name = format("instructions"), .role = ROLE_INSTRUCTIONS};
    replay->events[2] = (struct event_kind){
        .name = format("power:cpu_idle"), .period = 1, .attr.type = PERF_TYPE_TRACEPOINT};
    replay->source.event_count = 3;
    for (uint16_t event = 0; event < 3; event++) {
        add(replay, RECORD_SAMPLE, 0, 0, event, FIRST_FUNCTION, 1);
        add(replay, RECORD_SAMPLE, 10, 0, event, SECOND_FUNCTION, 1);
    }
    const struct snapshot *snapshot = by_symbol(replay);
    assert_int_equal(snapshot->totals[0].samples, 1);
    assert_int_equal(snapshot->totals[1].samples, 1);
    assert_int_equal(snapshot->totals[2].samples, 2);
    assert_int_equal(time_of(snapshot, "work"), 0);
}

TEST(only_waiting_is_idle_whatever_else_has_the_word_in_its_name)
{
    enum { WAITS = 8, WORKS = 6 };
    struct replay *replay = replay_new(
        "acpi_processor_ffh_cstate_enter io_idle intel_idle_irq pv_native_safe_halt cpu_do_idle "
        "mwait_idle_with_hints.constprop.0 poll_idle snooze_loop "
        "select_idle_sibling available_idle_cpu _nohz_idle_balance newidle_balance "
        "delay_halt_mwaitx sched_idle_cpu");
    for (uint64_t i = 0; i < WAITS + WORKS; i++)
        replay_samples(replay, i < WAITS ? 100 : 1, 0, 0, 0, REPLAY_KERNEL + i * 0x100);
    assert_int_equal(by_symbol(replay)->totals->samples, WORKS);
}
