#include "tests/support/answers.h"
#include "tests/support/stage.h"
#include "tests/support/testing.h"

/* Each letter of `path` is a kernel function, outermost first. */
static void add_stack(struct replay *replay, int count, const char *path)
{
    static const char letters[] = "sahqlm";
    size_t depth = strlen(path);
    while (count--) {
        struct sample_record *sample = replay_record(
            replay, sizeof *sample + sizeof(struct sampled_stack) + 8 * depth, RECORD_SAMPLE, 1, 1);
        struct sampled_stack *stack = (void *)(sample + 1);
        for (size_t i = 0; i < depth; i++)
            stack->words[depth - 1 - i] =
                REPLAY_KERNEL + 0x100 * (uint64_t)(strchr(letters, path[i]) - letters) + 8;
        stack->kernel_depth = (uint16_t)depth;
        *sample = (struct sample_record){sample->head, stack->words[0], MILLISECOND,
                                         .mode = MODE_KERNEL, .has_stack = true};
        replay_commit(replay);
    }
}

static struct stage *server_with(const char *arguments)
{
    struct replay *replay = replay_new("serve accept handle query lookup memcpy");
    add_stack(replay, 400, "shql");
    add_stack(replay, 200, "shqqqlm");
    add_stack(replay, 250, "shm");
    add_stack(replay, 100, "sh");
    add_stack(replay, 50, "sam");
    replay_until(replay, SECOND);
    return stage_new(replay, arguments, 80, 24, "C.UTF-8");
}

static struct stage *server(void)
{
    return server_with("-g");
}

TEST(totals_count_recursion_once)
{
    stage_expect(server(), "totals");
}

TEST(callers_and_callees_can_be_walked_both_ways)
{
    struct stage *stage = server();
    stage_type(stage, "\rk\r");
    stage_expect(stage, "callers");
    stage_type(stage, "j\r");
    assert_contains(stage_text(stage), "all › memcpy › handle › query");
    stage_type(stage, "\033\033\033");
    assert_contains(stage_text(stage), "Library");
}

TEST(the_tree_folds_and_unfolds)
{
    struct stage *stage = server();
    stage_type(stage, "9");
    stage_expect(stage, "tree");
    stage_type(stage, "C");
    assert_lacks(stage_text(stage), "handle");
    stage_type(stage, "+");
    assert_contains(stage_text(stage), "+ handle");
    stage_type(stage, "E");
    assert_contains(stage_text(stage), "- accept");
}

TEST(call_graph_gives_the_tree_its_order_and_threshold)
{
    struct stage *stage = server_with("--call-graph graph,6,callee");
    stage_type(stage, "9E");
    assert_contains(stage_text(stage), "then its callers");
    assert_lacks(stage_text(stage), "accept");
    stage_type(stage, "r");
    assert_contains(stage_text(stage), "then its callees");
}

TEST(the_flame_graph_moves_zooms_searches_and_inverts)
{
    struct stage *stage = server();
    stage_type(stage, "7/memcpy\r");
    assert_contains(stage_text(stage), "25.0% total  25.0% self  memcpy");
    stage_type(stage, "j");
    stage_expect(stage, "flame");
    stage_type(stage, "\033h");
    assert_contains(stage_text(stage), "5.0% total   0.0% self  accept");
    stage_type(stage, "lk\r");
    assert_contains(stage_text(stage), "all › query");
    assert_lacks(stage_text(stage), "serve");
    stage_type(stage, "\033r");
    stage_expect(stage, "flame-inverted");
}

TEST(the_flame_graph_follows_the_zoom_and_keeps_its_order)
{
    struct stage *stage = server();
    stage_type(stage, "7");
    add_stack(stage->replay, 9000, "sam");
    replay_until(stage->replay, 2 * SECOND);
    stage_settle(stage);
    require(g_regex_match_simple("▏accept +▏handle", stage_text(stage), 0, 0));
    stage_type(stage, "1jt7");
    assert_contains(stage_text(stage), "all › lookup");
    assert_lacks(stage_text(stage), "accept");
}

TEST(an_inverted_flame_graph_gets_its_narrow_calls_for_a_search_and_a_zoom)
{
    struct replay *replay = replay_new("serve accept handle query lookup memcpy");
    add_stack(replay, 5000, "shl");
    add_stack(replay, 1, "saql");
    replay_until(replay, SECOND);
    struct stage *stage = stage_new(replay, "-g", 80, 24, "C.UTF-8");
    stage_type(stage, "7r");
    const char *whole = "lookup;handle;serve 5000000000\nlookup;query;accept;serve 1000000\n";
    assert_string_equal(stacks_text(stage->screen.snapshot), "lookup;handle;serve 5000000000\n");
    assert_int_equal(stage->screen.snapshot->calls->total, 5001 * MILLISECOND);
    stage_type(stage, "/accept");
    assert_string_equal(stacks_text(stage->screen.snapshot), whole);
    stage_type(stage, "\033rrj\r");
    assert_string_equal(stacks_text(stage->screen.snapshot), whole);
}

/* The three ways of making a tree, against the stacks as they were given. */
TEST(random_stacks_come_back_from_every_kind_of_tree)
{
    static const char *const names[] = {"s", "a", "h"};
    struct replay *replay = replay_new("s a h");
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < 1500; i++) {
        char path[8] = "";
        for (size_t depth = 1 + random_below(sizeof path - 1); depth > 0; depth--)
            g_strlcat(path, names[random_below(G_N_ELEMENTS(names))], sizeof path);
        add_stack(replay, 1, path);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, path)) + 1;
        g_hash_table_insert(counts, g_strdup(path), GSIZE_TO_POINTER(count));
    }
    replay_end(replay, SECOND);
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){SECOND, FOREVER, .history = 64 << 20});
    for (int way = 0; way < 3; way++) {
        struct query query = query_of_calls(0);
        query.span = FOREVER;
        query.inverted = way > 0;
        query.ends_at_narrow_calls = way > 1;
        GPtrArray *lines = g_ptr_array_new();
        GHashTableIter each;
        g_hash_table_iter_init(&each, counts);
        for (void *path, *count; g_hash_table_iter_next(&each, &path, &count);) {
            GString *line = g_string_new(NULL);
            for (size_t i = 0, depth = strlen(path); i < depth; i++)
                g_string_append_printf(line, "%c%c", ((char *)path)[way ? depth - 1 - i : i],
                                       i + 1 < depth ? ';' : ' ');
            g_string_append_printf(line, "%zu000000", GPOINTER_TO_SIZE(count));
            g_ptr_array_add(lines, g_string_free(line, FALSE));
        }
        assert_string_equal(stacks_text(ask_engine(engine, query)), sorted_lines(lines));
    }
}
