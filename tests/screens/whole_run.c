#include "tests/screens/shop.h"

/* Each digit is a second: that many times `scale` samples in `early`, beside a steady load in
 * `late`. */
static struct replay *play(const char *seconds, int scale)
{
    struct replay *replay = replay_new("early late");
    for (; *seconds; seconds++) {
        replay_samples(replay, (*seconds - '0') * scale, 1, 1, 0, REPLAY_KERNEL);
        replay_samples(replay, 100, 1, 1, 0, REPLAY_KERNEL + 0x100);
        replay_until(replay, replay->now + SECOND);
    }
    return replay;
}

static struct stage *stage_of(const char *seconds, int scale, const char *arguments)
{
    return stage_new(play(seconds, scale), arguments, 80, 24, "C.UTF-8");
}

static const char *last_screen(const char *arguments)
{
    struct stage *stage = stage_of("990000000000000", 100, arguments);
    assert_lacks(stage_text(stage), "early");
    replay_end(stage->replay, stage->replay->now + SECOND);
    stage_settle(stage);
    stage_type(stage, "  ");
    return stage_text(stage);
}

TEST(a_commands_last_screen_shows_its_whole_run_unless_a_window_was_given)
{
    const char *screen = last_screen("-- job");
    assert_contains(screen, "last 16 s");
    assert_contains(screen, "54.5%");
    assert_lacks(last_screen("--window 5 -- job"), "early");
}

TEST(trend_draws_no_samples_where_there_were_none)
{
    assert_contains(stage_text(stage_of("0000050000", 1, "")), "▁▁▁▁▁█▁▁▁▁  [kernel]");
    assert_contains(stage_text(stage_of("9000000001", 100, "")), "█▁▁▁▁▁▁▁▁▂  [kernel]");
    /* Too few to tell from chance. */
    assert_contains(stage_text(stage_of("0100100010", 1, "")), "0.00              [kernel]");
}

TEST(trend_is_no_finer_than_the_slices)
{
    assert_contains(stage_text(stage_of("0090", 100, "--window 3")), "        ▁█▁  [kernel]");
}

/* Two runs that each keep one core busy, the second for three times as long. */
static const struct snapshot *compare_runs(bool are_whole, uint64_t span)
{
    struct replay *before = play("9", 100), *now = play("999", 100);
    before->source.is_whole_run = true;
    now->source.is_whole_run = are_whole;
    replay_end(before, SECOND);
    replay_end(now, 3 * SECOND);
    struct engine *engine = replay_engine(
        now, (struct engine_settings){SECOND, FOREVER, 1 << 20,
                                      .baseline = engine_load(&before->source, NULL)});
    return ask_engine(engine, (struct query){.span = span, .baseline.to = FOREVER});
}

static double change_of(const struct snapshot *snapshot)
{
    assert_int_equal(snapshot->row_count, 1);
    return figures_change(figures_of(snapshot, 0, 0));
}

TEST(only_whole_runs_are_compared_by_time_spent)
{
    const struct snapshot *whole = compare_runs(true, FOREVER);
    assert_int_equal(whole->comparison.unit, UNIT_SECONDS);
    assert_near(change_of(whole), 2, 0.001);
    assert_near(change_of(compare_runs(false, FOREVER)), 0, 0.001);
    assert_near(change_of(compare_runs(true, 2 * SECOND)), 0, 0.001);
}
