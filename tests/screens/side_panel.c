#include "tui/screen/side_panel.h"
#include "tests/screens/shop.h"
#include "tui/screen/input.h"

static void add_stacks(struct replay *replay, int count, int tid, const char *stack)
{
    while (count--)
        replay_sample(replay, (struct replay_sample){.type = RECORD_SAMPLE,
                                                     .pid = tid / 10 * 10,
                                                     .tid = tid,
                                                     .period = MILLISECOND,
                                                     .kernel_stack = stack});
}

static struct stage *two_servers(const char *arguments, int width)
{
    struct replay *replay = replay_new("serve accept query lookup memcpy");
    replay->source.is_whole_machine = true;
    replay_task(replay, RECORD_FOUND, 10, 10, "db");
    replay_task(replay, RECORD_FOUND, 10, 11, "vacuum");
    replay_task(replay, RECORD_FOUND, 20, 20, "web");
    add_stacks(replay, 400, 10, "serve;query;query;lookup");
    add_stacks(replay, 100, 11, "serve;query;lookup;memcpy");
    add_stacks(replay, 300, 20, "serve;accept;lookup");
    replay_until(replay, SECOND);
    return stage_new(replay, arguments, width, 40, "C.UTF-8");
}

/* The panel's words, with a semicolon after each line, and without its bars. */
static const char *text_as_drawn(struct stage *stage)
{
    g_auto(GStrv) lines = g_strsplit(stage_text(stage), "\n", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        const char *rule = strstr(*line, "│ ");
        if (rule)
            g_string_append_printf(text, "%s;", g_strchug(format("%s", rule + strlen("│ "))));
    }
    g_autoptr(GRegex) filler = g_regex_new("[ ━╸]+", 0, 0, NULL);
    return test_keep(g_regex_replace_literal(filler, text->str, -1, 0, " ", 0, NULL), g_free);
}

static const char *panel_text(struct stage *stage)
{
    side_panel_settle(&stage->screen);
    screen_draw(&stage->screen);
    return text_as_drawn(stage);
}

TEST(the_side_panel_breaks_a_function_down)
{
    struct stage *stage = two_servers("-g", 160);
    assert_contains(panel_text(stage), "Symbol lookup;");
    assert_contains(panel_text(stage), "Callers;62% query;38% accept;Callees;12% memcpy;");
    assert_contains(panel_text(stage), "Threads;50% db 10;38% web 20;12% vacuum 11;");
    assert_contains(panel_text(stage), "Commonest stack;50% lookup;← query;← query;← serve;");
    stage_type(stage, "/query\r");
    assert_contains(panel_text(stage), "Callers;100% serve;Callees;100% lookup;");
}

TEST(the_side_panel_follows_the_view_the_zoom_and_the_range)
{
    struct stage *stage = two_servers("-g", 160);
    stage_type(stage, "4");
    assert_contains(panel_text(stage), "Functions;80% lookup;20% memcpy;Threads;80% db 10;");
    stage_type(stage, "2\r");
    assert_contains(panel_text(stage), "Callers;100% query;");
    stage_type(stage, "\0331");
    add_stacks(stage->replay, 50, 20, "serve;accept;lookup");
    replay_until(stage->replay, 2 * SECOND);
    stage_type(stage, "z");
    assert_contains(panel_text(stage), "Callers;100% accept;");
}

TEST(the_side_panel_reads_lines_only_for_a_row_that_was_chosen)
{
    struct stage *stage = stage_new(shop_replay(), "", 200, 50, "C.UTF-8");
    assert_contains(panel_text(stage), "Callers;Press g to turn stacks on.;");
    assert_lacks(panel_text(stage), "shop.c");
    stage_type(stage, "k");
    assert_contains(panel_text(stage), "Hot lines;100% shop.c:");
}

TEST(the_side_panel_is_for_wide_screens_until_a_key_says_otherwise)
{
    struct stage *stage = two_servers("-g", 100);
    assert_string_equal(panel_text(stage), "");
    stage_resize(stage, 160, 40);
    assert_contains(panel_text(stage), "Callers");
    stage_type(stage, "p");
    assert_string_equal(panel_text(stage), "");
    stage_resize(stage, 80, 24);
    stage_type(stage, "p");
    assert_contains(panel_text(stage), "Callers");
}

TEST(the_side_panel_never_shows_the_answer_about_another_row)
{
    struct stage *stage = two_servers("-g", 160);
    assert_contains(panel_text(stage), "Callers");
    input_key(&stage->screen, 'j');
    side_panel_ask(&stage->screen);
    screen_draw(&stage->screen);
    assert_contains(text_as_drawn(stage), "Symbol memcpy;");
    assert_lacks(text_as_drawn(stage), "Callers");
}

TEST(the_side_panel_breaks_down_a_process_at_the_root_of_a_tree)
{
    struct stage *stage = two_servers("-g", 160);
    stage_type(stage, "9");
    assert_contains(panel_text(stage), "Process db;Functions;80% lookup;20% memcpy;");
}

TEST(the_side_panel_breaks_down_a_group_of_a_hierarchy)
{
    assert_contains(panel_text(two_servers("-g -H -s process,sym", 160)),
                    "Process db;Functions;80% lookup;20% memcpy;");
}

TEST(the_tree_of_a_whole_machine_is_rooted_by_process)
{
    struct stage *stage = two_servers("-g", 80);
    stage_type(stage, "9");
    assert_contains(stage_text(stage), "62.5%          - db\n");
    assert_contains(stage_text(stage), "37.5%          - web\n");
    stage_type(stage, "7k");
    assert_contains(stage_text(stage), "62.5% total   0.0% self  db");
    stage_type(stage, "2\r9");
    assert_lacks(stage_text(stage), "- db");
}
