#include "engine/ingest/ingest.h"
#include "engine/query/archive.h"
#include "tests/support/answers.h"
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

/* Counts the digests that the engine holds when the run ends. */
struct digest_counter {
    struct observer observer;
    size_t count;
};

static void ignore_sample(struct observer *observer G_GNUC_UNUSED,
                          struct ingest *ingest G_GNUC_UNUSED,
                          const struct sample_record *sample G_GNUC_UNUSED,
                          const struct trace *user G_GNUC_UNUSED)
{
}

static void count_digests(struct observer *observer, struct ingest *ingest,
                          const struct record *record)
{
    const struct store *store = &ingest->profile.store;
    for (size_t i = 0; record->type == RECORD_END && i < store->slices->len; i++)
        ((struct digest_counter *)observer)->count += store_slice(store, i)->digest.cells != NULL;
}

/* Two seconds of many threads on many CPUs. The idle task comes first, and its time is no row. */
static struct replay *crowded(void)
{
    struct replay *replay = replay_new("default_idle serve read write");
    for (int second = 1; second <= 2; second++) {
        replay_samples(replay, 500, 0, 0, 0, REPLAY_KERNEL);
        replay_samples(replay, 7, 0, 0, 0, REPLAY_KERNEL + 0x100); /* in an interrupt */
        for (int i = 0; i < 10000; i++) {
            replay_sample(replay, (struct replay_sample){
                                      RECORD_SAMPLE, 1, 1 + i, .period = 1 + (uint64_t)i % 5,
                                      .kernel_stack = i % 3 ? "serve;read" : "serve;write;read"});
            replay_samples(replay, i % 2, 1, 1 + i, i % 64, REPLAY_KERNEL + 0x300);
        }
        replay_samples(replay, 3, 1, 1, 0, REPLAY_KERNEL); /* not the idle task's */
        replay_until(replay, (uint64_t)second * SECOND);
    }
    return replay;
}

TEST(digests_change_no_row_and_no_stack)
{
    static struct digest_counter digests;
    digests =
        (struct digest_counter){.observer = {.hear_sample = ignore_sample, .hear = count_digests}};
    struct replay *replay = crowded();
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){SECOND, 10 * SECOND, 64 << 20,
                                                       .observer = &digests.observer});
    struct query query = query_of_calls(0);
    query.span = 10 * SECOND;
    query.end = 2 * SECOND;
    const struct snapshot *exact = ask_engine(engine, query);
    query.end = 0; /* as the screen asks */
    client_ask(engine_main_client(engine), &query);
    const struct snapshot *digested = test_keep(client_answer(engine_main_client(engine), FOREVER),
                                                (GDestroyNotify)snapshot_free);
    replay_end(replay, 2 * SECOND);
    engine_finish(engine);
    assert_int_equal(digests.count, 2);
    assert_int_equal(exact->totals->samples, 2 * (7 + 15000 + 3));
    assert_string_equal(rows_text(digested, 0), rows_text(exact, 0));
    assert_string_equal(stacks_text(digested), stacks_text(exact));
}

TEST(ignoring_tasks_and_cpus_changes_no_row)
{
    struct query query = query_by(NULL, "symbol"), by_task = query_by(NULL, "tid,cpu");
    query.end = by_task.end = 2 * SECOND;
    struct engine_settings settings = {SECOND, 10 * SECOND, 64 << 20, .first_query = &query};
    struct engine *whole = replay_engine(crowded(), settings);
    settings.is_only_query = true;
    struct engine *ignoring = replay_engine(crowded(), settings);
    assert_string_equal(rows_text(ask_engine(ignoring, query), 0),
                        rows_text(ask_engine(whole, query), 0));
    require(ask_engine(whole, by_task)->row_count > 10000);
    /* What is left is the idle task, and one that stands for all others. */
    assert_int_equal(ask_engine(ignoring, by_task)->row_count, 2);
}
