/* The screens of a program in a language such as Python. */
#include <utime.h>

#include "tests/support/hosted.h"
#include "tests/support/process.h"
#include "tests/support/stage.h"

static const char source[] = "def serve(orders):\n"
                             "    for order in orders:\n"
                             "        dedupe(order)\n"
                             "\n"
                             "\n"
                             "def dedupe(items):\n"
                             "    seen = []\n"
                             "    for item in items:\n"
                             "        if item not in seen:\n"
                             "            seen.append(item)\n"
                             "\n"
                             "    return sorted(seen)\n"
                             "\n"
                             "\n"
                             "serve(load())\n";

static void add_shop(struct ingest *ingest)
{
    const char *path = scratch_file("app.py", source);
    require(chmod(path, 0644) == 0 && utime(path, &(struct utimbuf){1, 1}) == 0);
    const char *serve = format("main;serve@%s:1:3;~eval", path);
    hosted_add(ingest, format("%s;dedupe@%s:6:9;~eval;~compare", serve, path), 600);
    hosted_add(ingest, format("%s;dedupe@%s:6:10;~eval", serve, path), 150);
    hosted_add(ingest, format("%s;dedupe@%s:6:12;~eval;qsort", serve, path), 100);
    hosted_add(ingest, format("%s;render@/gone/page.py:20:22;~eval", serve), 120);
    hosted_add(ingest, format("%s;render@/gone/page.py:20:0;~eval", serve), 30);
}

static struct stage *shop(const char *arguments)
{
    return stage_new(hosted_replay(add_shop), arguments, 80, 24, "C.UTF-8");
}

TEST(a_key_goes_between_the_two_views)
{
    struct stage *stage = shop("");
    stage_expect_styled(stage, "runtime-usual");
    stage_type(stage, "v");
    stage_expect(stage, "runtime-native");
    stage_type(stage, "v7");
    stage_expect(stage, "runtime-flame");
    stage_type(stage, "8");
    assert_contains(stage_text(stage), "app.py:9");
}

TEST(native_is_only_the_first_view_on_the_screen)
{
    struct stage *stage = shop("--native");
    assert_lacks(stage_text(stage), "dedupe");
    stage_type(stage, "v");
    assert_contains(stage_text(stage), "dedupe");
}

TEST(the_other_view_keeps_a_zoom_into_a_process_and_leaves_one_into_a_function)
{
    struct stage *stage = shop("");
    stage_type(stage, "2\r");
    size_t depth = stage->screen.depth;
    require(depth > 0);
    stage_type(stage, "dav");
    assert_int_equal(stage->screen.depth, depth);
    assert_contains(stage_text(stage), "compare");
}

TEST(a_function_is_annotated_by_line_with_its_source_or_without)
{
    struct stage *stage = shop("");
    stage_type(stage, "a");
    stage_expect(stage, "runtime-source");
    stage_type(stage, "\033ja");
    stage_expect(stage, "runtime-no-source");
}

TEST(a_saved_function_is_annotated_in_reports)
{
    const char *path = hosted_save(hosted_engine(add_shop));
    assert_contains(must_run("$VIEWER -i %s --annotate dedupe", path),
                    "80.0%   9            if item not in seen:\n");
    assert_contains(must_run("$VIEWER -i %s --annotate dedupe --format json", path),
                    "\"srcline\":\"app.py:10\",\"source\":\"            seen.append(item)\","
                    "\"percent\":20.0000");
}

static void add_long_start(struct ingest *ingest)
{
    g_autoptr(GString) stack = g_string_new("main;");
    for (int i = 0; i < 30; i++)
        g_string_append_printf(stack, "~start%d;", i);
    hosted_add(ingest, g_string_append(stack, "serve@/srv/app.py:1:3;~eval")->str, 100);
}

TEST(the_flame_graph_starts_above_the_calls_that_start_an_interpreter)
{
    struct stage *stage = stage_new(hosted_replay(add_long_start), "", 80, 24, "C.UTF-8");
    stage_type(stage, "7");
    assert_contains(stage_text(stage), ":serve");
    stage_key(stage, KEY_END);
    assert_contains(stage_text(stage), "▏main");
}

static void add_two_programs(struct ingest *ingest)
{
    add_long_start(ingest);
    hosted_add(ingest, "main;compress", 80);
}

TEST(the_flame_graph_starts_at_its_root_where_much_is_beside_an_interpreter)
{
    struct stage *stage = stage_new(hosted_replay(add_two_programs), "", 80, 24, "C.UTF-8");
    stage_type(stage, "7");
    assert_contains(stage_text(stage), "compress");
}
