#include "tests/screens/shop.h"

static struct stage *shop(const char *arguments)
{
    return stage_new(shop_replay(), arguments, 80, 24, "C.UTF-8");
}

TEST(each_view_groups_the_same_samples)
{
    static const char *const names[] = {"symbols", "threads", "cpus", "processes", "libraries"};
    struct stage *stage = shop("");
    for (int i = 0; i < 5; i++) {
        stage_key(stage, '1' + i);
        stage_expect(stage, names[i]);
    }
}

TEST(a_large_screen_has_bars_and_s_shapes_the_first_view)
{
    stage_expect(stage_new(shop_replay(), "-ns comm,sym", 200, 60, "C.UTF-8"), "large");
}

TEST(the_c_locale_gets_ascii)
{
    struct stage *stage = stage_new(shop_replay(), "-s comm", 80, 24, "C");
    require(g_str_is_ascii(stage_text(stage)));
    stage_expect(stage, "ascii");
}

TEST(enter_narrows_and_escape_comes_back_to_the_same_row)
{
    struct stage *stage = shop("");
    stage_type(stage, "3j\r\r");
    stage_expect(stage, "zoomed");
    stage_type(stage, "\033\033");
    assert_contains(stage_selected_line(stage), "  1  ");
    assert_contains(stage_text(stage), "\n all  ");
}

TEST(d_and_t_zoom_in_and_out)
{
    struct stage *stage = shop("");
    stage_type(stage, "jd");
    assert_contains(stage_text(stage), "all › [kernel]");
    assert_lacks(stage_text(stage), "hash_search");
    stage_type(stage, "d2t");
    assert_contains(stage_text(stage), "all › postgres 4411");
    stage_type(stage, "t");
    assert_lacks(stage_text(stage), "›");
}

TEST(m_merges_processes_of_one_name_and_enter_shows_the_code_of_all)
{
    struct replay *replay = replay_new("parse optimise");
    for (int pid = 100; pid < 104; pid++) {
        replay_task(replay, RECORD_FOUND, pid, pid, pid < 103 ? "cc" : "ld");
        replay_samples(replay, 100, pid, pid, 0, REPLAY_KERNEL + (pid == 100 ? 0 : 0x100));
    }
    replay_until(replay, SECOND);
    struct stage *stage = stage_new(replay, "", 80, 24, "C.UTF-8");
    stage_type(stage, "m");
    assert_contains(stage_text(stage), "4 Programs");
    assert_contains(stage_selected_line(stage), "75.0%");
    stage_type(stage, "\r");
    assert_contains(stage_text(stage), "all › cc");
    assert_contains(stage_selected_line(stage), "66.7%");
    stage_type(stage, "\033m");
    assert_contains(stage_selected_line(stage), "25.0%");
    stage_type(stage, "2m");
    assert_contains(stage_text(stage), "2 Pools");
}

TEST(search_filters_as_it_is_typed)
{
    struct stage *stage = shop("");
    stage_type(stage, "/PAGEq\177");
    stage_expect(stage, "search");
    stage_type(stage, "\r\033");
    assert_contains(stage_text(stage), "hash_search");
}

TEST(every_column_sorts_both_ways)
{
    struct stage *stage = shop("");
    stage_type(stage, ">>");
    assert_contains(stage_selected_line(stage), "heap_page_prune");
    stage_type(stage, ">>");
    assert_contains(stage_text(stage), "Symbol▲");
    assert_contains(stage_selected_line(stage), "[unknown]");
    stage_type(stage, "r");
    assert_contains(stage_selected_line(stage), "tcp_sendmsg");
}

TEST(the_selection_follows_its_row)
{
    struct stage *stage = shop("");
    stage_type(stage, "jj");
    assert_contains(stage_selected_line(stage), "heap_page_prune");
    shop_second(stage->replay, 9000);
    stage_settle(stage);
    assert_contains(stage_selected_line(stage), "heap_page_prune");
    assert_int_equal(screen_place(&stage->screen)->cursor, 0);
}

TEST(pause_holds_every_view_while_sampling_goes_on)
{
    struct stage *stage = shop("");
    stage_type(stage, " ");
    const char *held = stage_selected_line(stage);
    for (int i = 0; i < 30; i++)
        shop_second(stage->replay, 2000);
    stage_type(stage, "21");
    assert_string_equal(stage_selected_line(stage), held);
    assert_contains(stage_text(stage), "paused");
    stage_type(stage, " ");
    assert_contains(stage_selected_line(stage), "heap_page_prune");
}

TEST(kernel_and_user_code_can_be_hidden_and_shown_again)
{
    struct stage *stage = shop("-K");
    assert_lacks(stage_text(stage), "[kernel]");
    stage_type(stage, "U");
    assert_contains(stage_selected_line(stage), "83.3%");
    stage_type(stage, "Uz");
    assert_contains(stage_text(stage), "last 1 s");
    assert_contains(stage_text(stage), "[kernel]");
}

TEST(the_mouse_picks_tabs_columns_rows_and_crumbs)
{
    struct stage *stage = shop("");
    stage_click(stage, "Proc");
    stage_click(stage, "PID");
    assert_contains(stage_selected_line(stage), " 77 ");
    stage_click(stage, "nginx");
    stage_click(stage, "nginx");
    assert_contains(stage_text(stage), "all › nginx 900");
    stage_click(stage, "all ›");
    assert_contains(stage_selected_line(stage), "nginx");
}

TEST(help_and_notes_explain_and_the_last_profile_stays)
{
    struct stage *stage = shop("");
    stage_type(stage, "?");
    stage_expect(stage, "help");
    replay_count(stage->replay, RECORD_LOST, 1234);
    for (int tid = 0; tid < 2; tid++) { /* only one counts: the idle task's is no loss */
        replay_record(stage->replay, sizeof(struct count_record), RECORD_THROTTLE, tid, tid);
        replay_commit(stage->replay);
    }
    replay_end(stage->replay, 12 * SECOND + 300 * MILLISECOND);
    stage_type(stage, "\033!");
    stage_expect(stage, "notes");
    stage_type(stage, "\033");
    assert_contains(stage_text(stage), "exited");
    assert_contains(stage_selected_line(stage), "hash_search");
}

TEST(any_keys_at_any_size_leave_a_screen_that_works)
{
    static const int special[] = {KEY_UP,  KEY_DOWN, KEY_NPAGE, KEY_PPAGE, KEY_HOME,
                                  KEY_END, KEY_LEFT, KEY_RIGHT, '\r',      '\r',
                                  27,      '\t',     0xc3};
    struct stage *stage = shop("");
    for (int round = 0; round < 1500; round++) {
        if (round % 10 == 0)
            stage_resize(stage, 1 + (int)random_below(round % 50 ? 60 : 500),
                         1 + (int)random_below(round % 50 ? 16 : 200));
        int key = random_below(3) ? ' ' + (int)random_below(95)
                                  : special[random_below(G_N_ELEMENTS(special))];
        stage_key(stage, key == 's' || key == 'S' ? 0 : key); /* not a file each time */
    }
    stage_resize(stage, 80, 24);
    for (int i = 0; i < 2 * MAX_PLACES + 2; i++)
        stage_key(stage, 27);
    stage_type(stage, "1");
    assert_contains(stage_text(stage), "Library");
}
