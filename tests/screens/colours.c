/* Screens that are stored with their colours and attributes. */
#include "tests/screens/shop.h"
#include "tests/support/fixtures.h"

static struct stage *in_colour(struct replay *replay, const char *arguments)
{
    return stage_new_on("xterm-256color", false, replay, arguments, 80, 16);
}

TEST(the_table_shows_heat_the_kind_of_code_and_the_selected_row)
{
    struct stage *stage = in_colour(shop_replay(), "");
    stage_type(stage, "j");
    stage_expect_styled(stage, "colours-table");
}

TEST(a_terminal_with_eight_colours_gets_those)
{
    struct stage *stage = stage_new_on("xterm", false, shop_replay(), "", 80, 16);
    stage_type(stage, "j");
    stage_expect_styled(stage, "colours-eight");
}

TEST(no_color_leaves_attributes_alone)
{
    struct stage *stage = stage_new_on("xterm-256color", true, shop_replay(), "", 80, 16);
    stage_type(stage, "j");
    stage_expect_styled(stage, "colours-none");
}

TEST(a_loss_stands_out_in_the_header_and_among_the_notes)
{
    struct replay *replay = shop_replay();
    replay_count(replay, RECORD_LOST, 1234);
    shop_second(replay, 100);
    struct stage *stage = in_colour(replay, "");
    stage_type(stage, "!");
    stage_expect_styled(stage, "colours-notes");
}

TEST(against_a_baseline_growth_and_decline_have_their_colours)
{
    struct replay *replay = shop_replay();
    struct stage *stage = in_colour(replay, "");
    stage_type(stage, "b");
    for (int second = 0; second < 10; second++) {
        replay_samples(replay, 500, 900, 900, 2, REPLAY_KERNEL + 0x100);
        shop_second(replay, 10);
    }
    stage_settle(stage);
    stage_type(stage, "j");
    stage_expect_styled(stage, "colours-compared");
    stage_type(stage, "7");
    stage_expect_styled(stage, "colours-flame-compared");
}

/* Its callers are the test program's own functions. */
static void add_stack(struct replay *replay, uint64_t milliseconds, uint64_t user,
                      const char *kernel)
{
    const uint64_t chain[] = {user, (uintptr_t)shop_replay + 1, 0};
    replay_sample(replay,
                  (struct replay_sample){RECORD_SAMPLE, 1, 1, .period = milliseconds * MILLISECOND,
                                         .kernel_stack = kernel, .user_chain = chain});
}

TEST(the_flame_graph_tells_user_kernel_and_matching_frames_apart)
{
    struct replay *replay = replay_new("syscall read write copy");
    replay_map_self(replay, 1, "app");
    add_stack(replay, 300, (uintptr_t)shop_second, NULL);
    add_stack(replay, 400, (uintptr_t)stage_type, "syscall;read;copy");
    add_stack(replay, 200, (uintptr_t)stage_type, "syscall;write");
    replay_until(replay, SECOND);
    struct stage *stage = in_colour(replay, "-g");
    stage_type(stage, "7/copy\rjjjjjj");
    stage_expect_styled(stage, "colours-flame");
}

TEST(annotation_shows_heat_and_the_selected_jump)
{
    enum { FILE_START = 0x400000, DECREMENT = 0x401057, JUMP = DECREMENT + 2, RETURN = JUMP + 2 };
    build_naps();
    struct replay *replay = replay_new("");
    replay_map(replay, 1, FILE_START, 0x2000, scratch("naps"));
    replay_samples(replay, 40, 1, 1, 0, DECREMENT);
    replay_samples(replay, 53, 1, 1, 0, JUMP);
    replay_samples(replay, 7, 1, 1, 0, RETURN);
    replay_until(replay, SECOND);
    struct stage *stage = in_colour(replay, "");
    stage_type(stage, "a");
    stage_expect_styled(stage, "colours-code");
}
