#include "tests/screens/shop.h"

static struct stage *shop(const char *arguments)
{
    return stage_new(shop_replay(), arguments, 80, 24, "C.UTF-8");
}

TEST(groups_fold_and_unfold)
{
    struct stage *stage = shop("-H -s pid,dso,sym");
    assert_lacks(stage_text(stage), "[kernel]");
    stage_type(stage, "\rj+j");
    stage_expect(stage, "hierarchy");
    const char *function = stage_selected_line(stage);
    stage_type(stage, "r");
    assert_string_equal(stage_selected_line(stage), function);
    stage_type(stage, "rh");
    assert_contains(stage_selected_line(stage), "   - ");
    stage_type(stage, "h");
    assert_contains(stage_selected_line(stage), "   + ");
    stage_type(stage, "E");
    assert_lacks(stage_text(stage), " + ");
    stage_type(stage, "jC");
    assert_lacks(stage_text(stage), "[kernel]");
    assert_contains(stage_selected_line(stage), "+ 4411 postgres");
}

TEST(a_search_opens_the_way_to_its_matches)
{
    struct stage *stage = shop("-H");
    stage_type(stage, "/hash_se");
    assert_contains(stage_text(stage), "- postgres");
    assert_contains(stage_text(stage), "hash_search");
    assert_lacks(stage_text(stage), "[kernel]");
}

TEST(y_nests_and_flattens_and_a_function_leads_on)
{
    struct stage *stage = shop("");
    const char *flat = format("%s", stage_text(stage));
    stage_type(stage, "y");
    assert_contains(stage_text(stage), "Library / Symbol");
    stage_type(stage, "+j");
    const char *function = stage_selected_line(stage);
    stage_type(stage, "\r");
    assert_contains(stage_text(stage), "all › ");
    stage_type(stage, "\033");
    assert_string_equal(stage_selected_line(stage), function);
    stage_type(stage, "y");
    assert_string_equal(stage_text(stage), flat);
}

TEST(the_help_begins_with_the_keys_of_the_view_and_scrolls_to_its_end)
{
    struct stage *stage = shop("-H");
    stage_type(stage, "?");
    const char *text = stage_text(stage);
    require(strstr(text, "In this view, Hierarchy") < strstr(text, "+ E C"));
    require(strstr(text, "+ E C") < strstr(text, "Move and find"));
    assert_lacks(text, "quit");
    stage_key(stage, KEY_END);
    assert_contains(stage_text(stage), "quit");
}

TEST(a_large_screen_shows_the_whole_help)
{
    struct stage *stage = stage_new(shop_replay(), "", 200, 40, "C.UTF-8");
    stage_type(stage, "?");
    assert_contains(stage_text(stage), "In this view, Symbols");
    assert_contains(stage_text(stage), "q  quit");
    assert_lacks(stage_text(stage), "more;");
}
