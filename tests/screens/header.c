#include "tests/screens/shop.h"
#include "tui/screen/input.h"

/* The trigger's condition holds in seconds 12 and 13. */
static struct replay *with_spike(void)
{
    struct replay *replay = shop_replay();
    for (int second = 12; second < 19; second++)
        shop_second(replay, second < 14 ? 2000 : 100);
    replay->source.spike =
        (struct spike){.condition = "cores>2", .from = 12 * SECOND, .to = 14 * SECOND};
    return replay;
}

TEST(a_flight_recorders_file_opens_on_the_spike_and_one_key_shows_the_whole)
{
    struct stage *stage = stage_new(with_spike(), "", 80, 24, "C.UTF-8");
    stage_expect(stage, "spike");
    const struct query *query = &stage->screen.query;
    require(query->baseline.from == 0 && query->baseline.to == 11 * SECOND);
    stage_type(stage, " ");
    require(!query->end && !query->baseline.to);
    stage_type(stage, " ");
    require(query->end == 14 * SECOND && query->baseline.to);
}

TEST(a_baseline_on_the_command_line_is_not_replaced_by_the_calm)
{
    struct stage *stage =
        stage_new(with_spike(), "--baseline 14:03:02,14:03:04", 80, 24, "C.UTF-8");
    const struct query *query = &stage->screen.query;
    require(!query->end && query->baseline.from == 2 * SECOND && query->baseline.to == 4 * SECOND);
}

TEST(the_machines_figures_rewind_with_the_rest)
{
    struct stage *stage = stage_new(with_spike(), "--window 2", 80, 24, "C.UTF-8");
    assert_contains(stage_text(stage), "2027-01-02 14:03:19 UTC");
    assert_contains(stage_text(stage), "pressure: cpu 2%");
    stage_type(stage, "[[[[[");
    assert_contains(stage_text(stage), "2027-01-02 14:03:12-14:03:14 UTC");
    assert_contains(stage_text(stage), "mem 4.9/8.0G");
    assert_contains(stage_text(stage), "pressure: cpu 40%");
}

TEST(a_tall_screen_has_an_axis_of_clock_times_and_names_the_trigger)
{
    struct replay *replay = with_spike();
    replay_end(replay, replay->now + SECOND);
    struct stage *stage = stage_new(replay, "", 200, 50, "C.UTF-8");
    assert_contains(stage_text(stage), "trigger cores>2 ►");
    assert_contains(stage_text(stage), "└14:03:10");
    assert_contains(stage_text(stage), "load 1.20 0.95 0.80");
    const struct timeline_scale scale = stage->screen.timeline;
    input_click(&stage->screen, scale.y + 1, scale.x + 5 * scale.repeat);
    stage_settle(stage);
    assert_contains(stage_text(stage), "14:03:05-14:03:06");
}

TEST(a_kernel_without_psi_shows_no_pressure)
{
    struct replay *replay = replay_new("idle");
    replay_load(replay, 0, (struct load){.user = 100});
    struct machine_record *machine = replay_record(replay, sizeof *machine, RECORD_MACHINE, 0, 0);
    machine->state = (struct machine_state){{[MACHINE_MEMORY] = 512 << 20, [MACHINE_USER] = 100}};
    replay_commit(replay);
    replay_until(replay, SECOND);
    const char *text = stage_text(stage_new(replay, "", 80, 24, "C.UTF-8"));
    assert_contains(text, "0/512M");
    require(!strstr(text, "pressure"));
}

TEST(the_header_marks_what_is_missing_and_not_what_is_normal)
{
    struct stage *stage = stage_new(shop_replay(), "", 80, 24, "C.UTF-8");
    require(!strstr(stage_text(stage), " ! "));
    batch_note(stage->replay->batch, "user only", "", "time in the kernel is not sampled");
    replay_samples(stage->replay, 2000, 77, 77, 2, 0x1234);
    shop_second(stage->replay, 0);
    stage_settle(stage);
    assert_contains(stage_text(stage), "! unmapped, user only");
    require(!strstr(stage_text(stage), "no cycles"));
    stage_type(stage, "!");
    assert_contains(strstr(stage_text(stage), "For information") ?: "", "no cycles");
}

TEST(any_number_of_cpus_takes_one_line_of_a_small_screen)
{
    struct stage *stage = stage_new(shop_replay(), "-z", 80, 24, "C.UTF-8");
    int top = stage->screen.body.y;
    for (int count = 5; count <= 256; count = 2 * count - 2) {
        for (int cpu = 0; cpu < count; cpu++)
            replay_load(stage->replay, cpu, (struct load){.user = (uint64_t)cpu, .idle = 50});
        shop_second(stage->replay, 0);
        stage_settle(stage);
        assert_contains(stage_text(stage), format("machine %d CPUs", count));
        assert_int_equal(stage->screen.body.y, top);
    }
}
