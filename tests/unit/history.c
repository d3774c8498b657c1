#include "engine/query/archive.h"
#include "tests/support/machine.h"
#include "tests/support/testing.h"

static size_t bytes_kept(struct engine *engine)
{
    const struct archive *archive =
        ask_engine(engine, (struct query){.shape = SHAPE_ARCHIVE, .no_lines = true})->archive;
    size_t cells = 0;
    for (size_t i = 0; i < archive->slice_count; i++)
        cells += archive->slices[i].cell_count;
    return cells * sizeof(struct cell);
}

TEST(a_full_history_keeps_exact_totals_its_hot_functions_and_the_recent_seconds)
{
    const struct machine_plan plan = {
        .cpus = 4, .threads = 40, .functions = 300, .seconds = 600, .samples_a_second = 1000};
    const struct query by_symbol = {.keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1};
    const struct snapshot *exact = ask_engine(
        replay_engine(machine_new(plan), (struct engine_settings){SECOND, SECOND, .history = 0}),
        by_symbol);
    struct engine *engine = replay_engine(
        machine_new(plan), (struct engine_settings){SECOND, 10 * SECOND, .history = 3 << 20});
    const struct snapshot *kept = ask_engine(engine, by_symbol);
    require(exact->totals->samples == 600000 && kept->totals->samples == 600000 &&
            kept->totals->weight == exact->totals->weight);
    require(kept->tallies[TALLY_THINNED] && !exact->tallies[TALLY_THINNED] &&
            bytes_kept(engine) <= 3 << 20);
    assert_near((double)samples_of(kept, "function_0") / (double)samples_of(exact, "function_0"), 1,
                0.02);
    const struct snapshot *recent =
        ask_engine(engine, (struct query){.end = 570 * SECOND, .span = SECOND});
    require(recent->totals->samples == 1000 && !recent->tallies[TALLY_THINNED]);
}

TEST(digests_and_ignoring_tasks_and_cpus_change_no_row)
{
    const struct machine_plan plan = {
        .cpus = 64, .threads = 5000, .functions = 50, .seconds = 3, .samples_a_second = 30000};
    struct query query = {.keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1, .span = 10 * SECOND};
    struct engine_settings settings = {SECOND, 10 * SECOND, 64 << 20, .first_query = &query};
    struct engine *engine = replay_engine(machine_new(plan), settings);
    const struct snapshot *exact = ask_engine(engine, query);
    client_ask(engine_main_client(engine), &query); /* with no end, as the screen asks */
    const struct snapshot *digested = test_keep(client_answer(engine_main_client(engine), FOREVER),
                                                (GDestroyNotify)snapshot_free);
    settings.is_only_query = true;
    const struct snapshot *only = ask_engine(replay_engine(machine_new(plan), settings), query);
    require(exact->totals->samples == 90000 && exact->row_count == plan.functions);
    for (size_t row = 0; row < exact->row_count; row++) {
        const char *name = snapshot_name(exact, row);
        assert_int_equal(samples_of(digested, name), samples_of(exact, name));
        assert_int_equal(samples_of(only, name), samples_of(exact, name));
    }
}
