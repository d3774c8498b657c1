#include "tests/screens/shop.h"
#include "tui/screen/input.h"
#include "tui/screen/table_pane.h"
#include "tui/screen/timeline.h"

/* A spike in seconds 12 and 13, long over. */
static struct stage *after_spike(void)
{
    struct replay *replay = shop_replay();
    for (int second = 12; second < 30; second++)
        shop_second(replay, second < 14 ? 2000 : 100);
    return stage_new(replay, "", 80, 24, "C.UTF-8");
}

TEST(dragging_on_the_timeline_shows_that_range_while_sampling_goes_on)
{
    struct stage *stage = after_spike();
    const struct timeline_scale scale = stage->screen.timeline;
    input_click(&stage->screen, scale.y, scale.x + 13);
    stage_settle(stage);
    timeline_release(&stage->screen, scale.x + 12);
    shop_second(stage->replay, 100);
    stage_settle(stage);
    stage_expect(stage, "rewound");
    stage_type(stage, "2");
    assert_contains(stage_text(stage), "2.20");
    stage_type(stage, " ");
    assert_contains(stage_text(stage), "last 10 s");
}

TEST(keys_step_leap_and_resize)
{
    struct stage *stage = after_spike();
    stage_type(stage, "[[[]");
    assert_contains(stage_text(stage), "10 s, 2 s ago");
    stage_type(stage, "({");
    assert_contains(stage_text(stage), "5 s, 7 s ago");
    stage_type(stage, "{{{{{{})");
    require(stage->screen.snapshot->from == 0 && stage->screen.snapshot->to == 6 * SECOND);
}

TEST(a_baseline_ranks_rows_and_marks_the_flame_graph_by_change)
{
    struct stage *stage = after_spike();
    stage_type(stage, "b{[[[[[[");
    stage_expect(stage, "compared");
    const struct snapshot *snapshot = stage->screen.snapshot;
    for (size_t position = 0; position < snapshot->row_count; position++)
        assert_int_equal(figures_change_is_clear(figures_of(
                             snapshot, listing_row(table_listing(&stage->screen), position), 0)),
                         position == 0);
    stage_type(stage, "7");
    assert_contains(stage_text(stage), "+heap_page_prune");
    stage_type(stage, "b");
    assert_contains(stage_text(stage), "▏heap_page_prune");
}

TEST(one_key_compares_with_a_minute_ago_and_then_further_back)
{
    struct replay *replay = shop_replay();
    for (int second = 12; second < 100; second++)
        shop_second(replay, second < 50 ? 100 : 900);
    struct stage *stage = stage_new(replay, "", 80, 24, "C.UTF-8");
    stage_type(stage, "B");
    assert_contains(stage_text(stage), "Compared with 60 s earlier");
    assert_contains(stage_text(stage), "+0.80");
    stage_type(stage, "B");
    const struct baseline *baseline = &stage->screen.query.baseline;
    require(baseline->from == 0 && baseline->to == 10 * SECOND);
    stage_type(stage, "b{{{{{{{{{{B");
    assert_contains(stage_text(stage), "nothing earlier");
}
