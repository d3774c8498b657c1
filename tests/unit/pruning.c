#include "engine/query/archive.h"
#include "tests/support/machine.h"
#include "tests/support/testing.h"

enum { MAIN, LEFT, RIGHT, RARE_LEAF, SERVE, HOT_LEAF, DEPTH = 100 };

#define FUNCTIONS "main left right rare_leaf serve hot_leaf"

/* `functions` goes from the innermost. */
static void add_stack(struct replay *replay, const unsigned *functions, size_t depth)
{
    struct sample_record *sample = replay_record(
        replay, sizeof *sample + sizeof(struct sampled_stack) + 8 * depth, RECORD_SAMPLE, 1, 1);
    struct sampled_stack *stack = (void *)(sample + 1);
    for (size_t i = 0; i < depth; i++)
        stack->words[i] = REPLAY_KERNEL + 0x100 * (uint64_t)functions[i] + 8;
    stack->kernel_depth = (uint16_t)depth;
    *sample = (struct sample_record){sample->head, stack->words[0], MILLISECOND,
                                     .mode = MODE_KERNEL, .has_stack = true};
    replay_commit(replay);
}

/* Each second has 100 samples in a random recursion, and 100 in one short path. */
static struct replay *recursion(uint64_t seconds)
{
    struct replay *replay = replay_new(FUNCTIONS);
    for (uint64_t second = 1; second <= seconds; second++) {
        for (int i = 0; i < 100; i++) {
            unsigned functions[DEPTH] = {RARE_LEAF};
            for (size_t level = 1; level + 1 < DEPTH; level++)
                functions[level] = LEFT + random_below(2);
            add_stack(replay, functions, DEPTH);
            add_stack(replay, (unsigned[]){HOT_LEAF, SERVE, MAIN}, 3);
        }
        (second < seconds ? replay_until : replay_end)(replay, second * SECOND);
    }
    return replay;
}

static uint64_t total_of(const struct snapshot *snapshot, const char *name)
{
    for (size_t row = 0; row < snapshot->row_count; row++)
        if (g_str_equal(snapshot_name(snapshot, row), name))
            return snapshot_measure(snapshot, row, 0)->total / MILLISECOND;
    return 0;
}

static const struct query by_symbol = {.keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1};

TEST(pruned_stacks_keep_their_leaves_and_outer_callers_and_hot_ones_stay_whole)
{
    struct replay *replay = recursion(40);
    replay->source.is_recorded = true;
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 2 << 20});
    const struct snapshot *all = ask_engine(engine, by_symbol);
    assert_int_equal(samples_of(all, "rare_leaf"), 4000);
    assert_int_equal(samples_of(all, "hot_leaf"), 4000);
    assert_int_equal(total_of(all, "main"), 8000);
    assert_int_equal(total_of(all, "serve"), 4000);
    require(total_of(all, "[thinned]") > 2000 && !all->cut_weight);
    assert_int_equal(all->tallies[TALLY_THINNED], total_of(all, "[thinned]"));
    const struct archive *archive =
        ask_engine(engine, (struct query){.shape = SHAPE_ARCHIVE, .no_lines = true})->archive;
    require(archive->stacks.stacks.limit * sizeof(struct stack) < 2 << 20);
}

/* From the leaves, stacks that share their outer part share nothing. */
TEST(a_tree_that_is_too_large_loses_its_light_paths_and_no_weight)
{
    struct replay *replay = replay_new(FUNCTIONS);
    for (unsigned path = 0; path < 1024; path++) {
        unsigned functions[300] = {RARE_LEAF};
        for (unsigned bit = 0; bit < 10; bit++)
            functions[1 + bit] = LEFT + (path >> bit & 1);
        add_stack(replay, functions, G_N_ELEMENTS(functions));
    }
    for (int i = 0; i < 10; i++)
        add_stack(replay, (unsigned[]){HOT_LEAF, SERVE, MAIN}, 3);
    replay_end(replay, SECOND);
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 4 << 20});
    require(!ask_engine(engine, by_symbol)->tallies[TALLY_THINNED]);
    struct query query = by_symbol;
    query.shape = SHAPE_TREE;
    query.inverted = true;
    const struct snapshot *tree = ask_engine(engine, query);
    require(tree->call_count < 100000 && tree->tallies[TALLY_THINNED]);
    assert_int_equal(tree->calls->total, 1034 * MILLISECOND);
    const struct call *hot = &tree->calls[1];
    assert_string_equal(snapshot_name(tree, hot[0].row), "hot_leaf");
    assert_string_equal(snapshot_name(tree, hot[2].row), "main");
    assert_int_equal(hot[2].samples, 10);
}

/* "az" and "bY" have the same hash in GLib. */
TEST(thinning_keeps_processes_of_different_names_apart)
{
    struct replay *replay = replay_new("work");
    for (int pid = 1; pid <= 30000; pid++) {
        replay_task(replay, RECORD_EXEC, pid, pid, pid % 3 ? "az" : "bY");
        replay_samples(replay, 1, pid, pid, 0, REPLAY_KERNEL);
    }
    replay_end(replay, SECOND);
    const struct snapshot *processes = ask_engine(
        replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 1 << 20}),
        (struct query){.keys = {&fixed_keys[KEY_PID]}, .key_count = 1});
    uint64_t az = 0, by = 0;
    for (size_t row = 0; row < processes->row_count; row++)
        *(g_str_equal(snapshot_name(processes, row), "az") ? &az : &by) +=
            snapshot_measure(processes, row, 0)->samples;
    require(processes->tallies[TALLY_THINNED] && samples_of(processes, "-1 bY"));
    require(az == 20000 && by == 10000);
}

/* The source is live, so the engine does not wait for the questions. */
TEST(intervals_stay_apart_until_a_slow_reader_asks_for_them)
{
    const struct machine_plan plan = {
        .cpus = 2, .threads = 4, .functions = 4, .seconds = 1500, .samples_a_second = 10};
    struct engine *engine =
        replay_engine(machine_new(plan),
                      (struct engine_settings){SECOND, SECOND, 64 << 20, .asking = ASKS_INTERVALS});
    require(ask_engine(engine, (struct query){0})->ending);
    for (uint64_t second = 0; second < 1500; second++) {
        const struct snapshot *interval = ask_engine(
            engine, (struct query){.floor = second * SECOND, .end = (second + 1) * SECOND});
        require(interval->from == second * SECOND && interval->to == (second + 1) * SECOND);
        assert_int_equal(interval->totals->samples, 10);
    }
}

TEST(totals_are_exact_when_there_are_more_stacks_than_are_walked_at_once)
{
    enum { NAMES = 500, SECONDS = 10 };
    g_autoptr(GString) names = g_string_new("main");
    for (int i = 1; i <= NAMES; i++)
        g_string_append_printf(names, " f%d", i);
    struct replay *replay = replay_new(names->str);
    for (unsigned caller = 1; caller <= NAMES; caller++) {
        for (unsigned callee = 1; callee <= NAMES; callee++)
            add_stack(replay, (unsigned[]){callee, caller, MAIN}, 3);
        if (caller % (NAMES / SECONDS) == 0)
            (caller < NAMES ? replay_until : replay_end)(replay, replay->now + SECOND);
    }
    const struct snapshot *all = ask_engine(
        replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 16 << 20}),
        by_symbol);
    require(!all->tallies[TALLY_THINNED] && total_of(all, "main") == (uint64_t)NAMES * NAMES);
    for (int i = 1; i <= NAMES; i++)
        assert_int_equal(total_of(all, format("f%d", i)), 2 * NAMES - 1);
}
