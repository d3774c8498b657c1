/* A save is a client of its own: it takes the whole history, and leaves the screen as it is. */
#include "engine/formats/input.h"
#include "tests/screens/shop.h"
#include "tests/support/answers.h"

/* Saves into the scratch folder, and opens the file. */
static struct engine *save_and_open(struct stage *stage)
{
    struct saved saved;
    saver_start(&stage->screen.saver, 0, scratch("."));
    require(saver_take(&stage->screen.saver, &saved, FOREVER));
    check(test_keep(saved.path, g_free), "%s", saved.error.message);
    struct error error;
    struct source *source = input_open(&(struct input_request){.path = saved.path}, &error);
    check(source, "%s", error.message);
    struct engine_settings settings = {SECOND, FOREVER, .history = 0};
    struct engine *engine = engine_start(source, &settings, &error);
    check(engine, "%s", error.message);
    return test_keep(engine, (GDestroyNotify)engine_free);
}

/* Leaves the screen at `keys` while the run goes on, and saves. */
static void check_save_at(const char *keys)
{
    struct stage *stage = stage_new(shop_replay(), "", 80, 24, "C.UTF-8");
    stage_type(stage, keys);
    for (int second = 12; second < 15; second++)
        shop_second(stage->replay, 1000);
    stage_settle(stage);
    const char *shown = stage_text(stage);
    require(stage->screen.snapshot->to <= 12 * SECOND);

    const struct snapshot *saved = ask_engine(save_and_open(stage), query_by(NULL, "symbol"));
    assert_int_equal(saved->to - saved->from, 15 * SECOND);
    assert_int_equal(samples_of(saved, "hash_search_with_hash_value"), 15 * 600);
    assert_int_equal(samples_of(saved, "heap_page_prune"), 1320 + 3 * 1000);
    assert_int_equal(samples_of(saved, "tcp_sendmsg"), 15 * 30);

    screen_ask(&stage->screen);
    stage_settle(stage);
    assert_string_equal(stage_text(stage), shown);

    /* The screen's own query still follows the run. */
    shop_second(stage->replay, 0);
    stage_settle(stage);
    assert_int_equal(stage->screen.snapshot->now, 16 * SECOND);
}

TEST(a_paused_screen_saves_up_to_the_present_and_stays_paused)
{
    check_save_at(" ");
}

TEST(a_screen_that_is_zoomed_rewound_and_compared_saves_everything_and_stays_there)
{
    check_save_at("4\rb([[[");
}
