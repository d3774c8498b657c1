/* The usual and the native view of stacks that have a runtime's frames. */
#include "engine/formats/input.h"
#include "engine/ingest/pruning.h"
#include "engine/ingest/sweep.h"
#include "tests/support/answers.h"
#include "tests/support/hosted.h"
#include "tests/support/process.h"

static const struct snapshot *rows_of(struct engine *engine, const char *keys, bool is_native)
{
    struct query query = query_by(NULL, keys);
    query.is_native = is_native;
    return ask_engine(engine, query);
}

static const char *calls_of(struct engine *engine, bool is_native)
{
    struct query query = query_of_calls(0);
    query.is_native = is_native;
    return stacks_text(ask_engine(engine, query));
}

#define SERVE "main;~start;serve@/srv/app.py:1:3;~eval;"

static void add_server(struct ingest *ingest)
{
    hosted_add(ingest, SERVE "dedupe@/srv/app.py:7:9;~eval;~[unknown]", 50);
    hosted_add(ingest, SERVE "sort;~call;key@/srv/app.py:12:0;~eval", 20);
    hosted_add(ingest, SERVE "sort;~allocate", 10);
    hosted_add(ingest, SERVE "serve@/srv/app.py:1:4;~eval;write;^vfs_write", 5);
    hosted_add(ingest, "cut;serve@/srv/app.py:1:3;~eval", 3);
    hosted_add(ingest, "main;~start", 2);
}

static void expect_server(struct engine *engine)
{
    assert_string_equal(calls_of(engine, false), "[cut];serve 3000000\n"
                                                 "main;start 2000000\n"
                                                 "main;start;serve;dedupe 50000000\n"
                                                 "main;start;serve;serve;write;vfs_write 5000000\n"
                                                 "main;start;serve;sort 10000000\n"
                                                 "main;start;serve;sort;key 20000000\n");
    assert_string_equal(calls_of(engine, true), "[cut];eval 3000000\n"
                                                "main;start 2000000\n"
                                                "main;start;eval;eval;[unknown] 50000000\n"
                                                "main;start;eval;eval;write;vfs_write 5000000\n"
                                                "main;start;eval;sort;allocate 10000000\n"
                                                "main;start;eval;sort;call;eval 20000000\n");
    const struct snapshot *rows = rows_of(engine, "dso,symbol", false);
    assert_int_equal(snapshot_measure(rows, row_named(rows, "app.py serve"), 0)->total,
                     88 * MILLISECOND);
    assert_int_equal(rows->cut_weight, 3 * MILLISECOND);
    assert_lacks(notes_text(rows), "interpreter");
    assert_contains(notes_text(rows_of(engine, "dso,symbol", true)), "interpreter");
    const struct snapshot *lines = rows_of(engine, "srcline", false);
    assert_int_equal(samples_of(lines, "app.py:9"), 50);
    assert_int_equal(samples_of(lines, "key"), 20);
}

TEST(machinery_counts_for_its_function_unless_the_view_is_native)
{
    expect_server(hosted_engine(add_server));
}

TEST(a_snapshot_holds_both_views)
{
    expect_server(hosted_open(hosted_save(hosted_engine(add_server))));
    expect_server(hosted_open("tests/fixtures/snapshot-runtime.pb.gz"));
}

TEST(reports_have_either_view)
{
    const char *path = hosted_save(hosted_engine(add_server));
    assert_contains(must_run("$VIEWER -i %s --format folded", path), "serve;dedupe 50\n");
    assert_lacks(must_run("$VIEWER -i %s --format folded --native", path), "serve");
    assert_contains(must_run("$VIEWER -i %s --format svg", path), "dedupe");
    const char *script = must_run("$VIEWER -i %s --format script", path);
    assert_contains(script, " dedupe (app.py)\n");
    assert_lacks(script, "eval");
    script = must_run("$VIEWER -i %s --format script --native", path);
    assert_contains(script, " [cut] ");
    assert_lacks(script, "app.py");
    const char *json = must_run("$VIEWER -i %s --format json --symbols dedupe", path);
    assert_contains(json, "\"symbol\":\"dedupe\",\"percent\":100.0000");
    assert_contains(json, "\"is_runtime\":true");
}

TEST(pprof_shows_the_usual_view)
{
    needs_program("go");
    const char *traces =
        must_run("GOCACHE=%s GOFLAGS= go tool pprof -symbolize=none -lines -traces %s",
                 built("go-cache"), hosted_save(hosted_engine(add_server)));
    assert_contains(traces, "dedupe /srv/app.py:9");
    assert_lacks(traces, "eval");
}

static void add_namesakes(struct ingest *ingest)
{
    hosted_add(ingest, "flat;load@/srv/shop/models.py:1:2;~eval", 30);
    hosted_add(ingest, "flat;load@/srv/blog/models.py:1:2;~eval", 10);
    hosted_add(ingest, "flat;load@/srv/blog/models.py:1:2;collect", 1);
}

static void expect_namesakes(struct engine *engine)
{
    const struct snapshot *rows = rows_of(engine, "symbol", false);
    assert_string_equal(rows_text(rows, 0),
                        "collect: 1 1000000\nload: 10 10000000\nload: 30 30000000\n");
    require(!rows->has_totals);
    assert_string_equal(calls_of(engine, false), "collect 1000000\nload 10000000\nload 30000000\n");
    assert_string_equal(calls_of(engine, true), "collect 1000000\neval 40000000\n");
}

TEST(samples_without_stacks_have_no_callers_and_files_tell_namesakes_apart)
{
    struct engine *engine = hosted_engine(add_namesakes);
    expect_namesakes(engine);
    expect_namesakes(hosted_open(hosted_save(engine)));
}

static void add_edited(struct ingest *ingest)
{
    hosted_add(ingest, "flat;load@/srv/shop/models.py:11:14;~eval", 70);
}

TEST(a_baseline_matches_by_name_and_file_though_lines_have_moved)
{
    struct error error = {0};
    struct input_request request = {.path = hosted_save(hosted_engine(add_namesakes))};
    struct source *source = input_open(&request, &error);
    check(source, "%s", error.message);
    struct engine *baseline = engine_load(source, &error);
    struct engine *engine = replay_engine(
        hosted_replay(add_edited), (struct engine_settings){SECOND, FOREVER, .baseline = baseline});
    struct query query = query_by(NULL, "dso,symbol");
    query.baseline.to = FOREVER;
    const struct snapshot *rows = ask_engine(engine, query);
    assert_int_equal(snapshot_measure(rows, 0, 0)->samples, 70);
    assert_int_equal(rows->rows[0].before, 30 * MILLISECOND);
}

static void add_waits(struct ingest *ingest)
{
    hosted_add(ingest, SERVE "[waiting]@[runtime]:0:0;~lock;futex;^schedule", 4);
    hosted_add(ingest, SERVE "read;^vfs_read;^schedule", 2);
    hosted_add(ingest, "main;poll;^schedule", 1);
}

TEST(with_the_kernel_hidden_a_wait_shows_at_the_runtimes_function)
{
    struct replay *replay = hosted_replay(add_waits);
    replay->events[0].detail = DETAIL_STATE;
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){SECOND, FOREVER, .history = 0});
    struct query query = query_by(NULL, "symbol");
    query.hide_kernel = true;
    assert_string_equal(rows_text(ask_engine(engine, query), 0),
                        "[waiting]: 4 4000000\npoll: 1 1000000\nserve: 2 2000000\n");
    query.is_native = true;
    assert_string_equal(rows_text(ask_engine(engine, query), 0),
                        "futex: 4 4000000\npoll: 1 1000000\nread: 2 2000000\n");
}

enum { RANDOM_STACKS = 3000 };

/* The same samples, with the runtime's frames and without. */
static GPtrArray *whole_stacks, *native_stacks;

static void make_stack(void)
{
    static const char *const starts[] = {"", "", "cut;", "flat;"};
    const char *start = starts[random_below(G_N_ELEMENTS(starts))];
    GString *whole = g_string_new(start), *native = g_string_new(start);
    for (uint32_t left = *start == 'f' ? 1 : 2 + random_below(8); left--;) {
        uint32_t name = random_below(4);
        if (random_below(2))
            g_string_append_printf(whole, "f%u@/%u.py:1:%u;", name, name % 2, random_below(3));
        g_autofree char *word =
            g_strdup_printf("%s%u%s", random_below(3) ? "~m" : "n", name, left ? ";" : "");
        g_string_append(whole, word);
        g_string_append(native, word);
    }
    g_ptr_array_add(whole_stacks, g_string_free(whole, FALSE));
    g_ptr_array_add(native_stacks, g_string_free(native, FALSE));
}

static void make_stacks(void)
{
    whole_stacks =
        test_keep(g_ptr_array_new_with_free_func(g_free), (GDestroyNotify)g_ptr_array_unref);
    native_stacks =
        test_keep(g_ptr_array_new_with_free_func(g_free), (GDestroyNotify)g_ptr_array_unref);
    for (int i = 0; i < RANDOM_STACKS; i++)
        make_stack();
}

static void add_whole(struct ingest *ingest)
{
    for (size_t i = 0; i < RANDOM_STACKS; i++)
        hosted_add(ingest, whole_stacks->pdata[i], 1);
    store_seal(&ingest->profile.store, SECOND);
}

static void add_native(struct ingest *ingest)
{
    for (size_t i = 0; i < RANDOM_STACKS; i++)
        hosted_add(ingest, native_stacks->pdata[i], 1);
}

TEST(the_native_view_is_the_profile_without_the_runtimes_frames)
{
    make_stacks();
    struct engine *native = hosted_engine(add_native), *whole = hosted_engine(add_whole);
    struct engine *saved = hosted_open(hosted_save(whole));
    assert_string_equal(calls_of(whole, true), calls_of(native, false));
    assert_string_equal(calls_of(saved, true), calls_of(native, false));
    assert_string_equal(calls_of(saved, false), calls_of(whole, false));
    assert_string_equal(notes_text(rows_of(whole, "symbol", true)),
                        notes_text(rows_of(native, "symbol", false)));
}

static void add_thinned(struct ingest *ingest)
{
    add_whole(ingest);
    struct slice *slice = store_slice(&ingest->profile.store, 0);
    size_t cells = slice->cell_count;
    thin_slice(&ingest->profile, slice, cells * 2 / 3);
    require(slice->cell_count < cells);
    sweep(ingest);
}

static void add_pruned(struct ingest *ingest)
{
    add_whole(ingest);
    size_t stacks = ingest->profile.stacks.stacks.count;
    for (size_t bytes = 64 << 10; bytes >= 1024; bytes /= 8) {
        prune(ingest, bytes, FORGET_CALLERS);
        sweep(ingest);
    }
    require(ingest->profile.stacks.stacks.count < stacks / 2);
}

TEST(each_sample_keeps_its_own_function_in_both_views_through_thinning_pruning_and_saving)
{
    make_stacks();
    struct engine *whole = hosted_engine(add_whole), *thinned = hosted_engine(add_thinned),
                  *pruned = hosted_engine(add_pruned);
    struct engine *engines[] = {thinned, pruned, hosted_open(hosted_save(thinned)),
                                hosted_open(hosted_save(pruned))};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(engines); i++) {
        bool is_native = i % 2;
        const struct snapshot *rows = rows_of(engines[i / 2], "dso,symbol", is_native),
                              *expected = rows_of(whole, "dso,symbol", is_native);
        assert_string_equal(rows_text(rows, 0), rows_text(expected, 0));
        assert_int_equal(rows->totals->samples, RANDOM_STACKS);
        assert_int_equal(rows->totals->total, expected->totals->total);
    }
}

static void add_forgotten(struct ingest *ingest)
{
    add_whole(ingest);
    prune(ingest, 1024, FORGET_FUNCTION);
    thin_slice(&ingest->profile, store_slice(&ingest->profile.store, 0), 16);
    sweep(ingest);
}

TEST(totals_hold_in_both_views_when_functions_are_forgotten)
{
    make_stacks();
    struct engine *engine = hosted_engine(add_forgotten);
    for (int is_native = 0; is_native <= 1; is_native++) {
        const struct snapshot *rows = rows_of(engine, "symbol", is_native);
        require(samples_of(rows, "[other]"));
        assert_int_equal(rows->totals->weight, RANDOM_STACKS * MILLISECOND);
    }
}
