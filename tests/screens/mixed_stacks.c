/* Ranges in which stacks were on for only part of the time. */
#include "engine/formats/input.h"
#include "engine/formats/pprof.h"
#include "tests/support/answers.h"
#include "tests/support/stage.h"
#include "tests/support/testing.h"

enum { PID = 1, COPY = 0x208, SORT = 0x308 };

static void add_stacks(struct replay *replay, int count, const char *stack)
{
    while (count--)
        replay_sample(replay,
                      (struct replay_sample){
                          .pid = PID, .tid = PID, .period = MILLISECOND, .kernel_stack = stack});
}

/* Stacks are off, then on from 1 s to 2 s, and then off again. */
static struct replay *off_on_off(void)
{
    struct replay *replay = replay_new("serve handle copy sort");
    replay_samples(replay, 300, PID, PID, 0, REPLAY_KERNEL + SORT);
    replay_advance(replay, SECOND);
    add_stacks(replay, 150, "serve;handle;copy");
    add_stacks(replay, 50, "serve;sort");
    replay_advance(replay, 2 * SECOND);
    replay_samples(replay, 300, PID, PID, 0, REPLAY_KERNEL + COPY);
    replay_end(replay, 3 * SECOND);
    return replay;
}

static struct engine *engine_of(struct replay *replay)
{
    return replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 64 << 20});
}

static double total_percent(const struct snapshot *snapshot, const char *symbol)
{
    return 100.0 * (double)snapshot_measure(snapshot, row_named(snapshot, symbol), 0)->total /
           (double)snapshot->totals->total;
}

static void expect_shares_of_the_stacks(struct engine *engine)
{
    const struct snapshot *rows = ask_engine(engine, query_by(NULL, "symbol"));
    assert_string_equal(rows_text(rows, 0), "copy: 450 450000000\nsort: 350 350000000\n");
    assert_near(total_percent(rows, "serve"), 100, 0);
    assert_near(total_percent(rows, "handle"), 75, 0);
    assert_near(total_percent(rows, "sort"), 25, 0);
    assert_contains(notes_text(rows), "only 25.0% of this range's samples have stacks");
    const struct snapshot *calls = ask_engine(engine, query_of_calls(0));
    assert_string_equal(stacks_text(calls), "serve;handle;copy 150000000\nserve;sort 50000000\n");
    assert_contains(notes_text(calls), "only 25.0% of this range's samples have stacks");
}

TEST(self_is_of_all_samples_and_total_of_those_with_stacks)
{
    struct engine *engine = engine_of(off_on_off());
    expect_shares_of_the_stacks(engine);
    assert_contains(notes_text(ask_engine(engine, query_of_calls(0))), "between 1.0 s and 2.0 s");

    struct query while_on = query_of_calls(0);
    while_on.end = 2 * SECOND;
    while_on.span = SECOND;
    assert_lacks(notes_text(ask_engine(engine, while_on)), "stacks");
}

TEST(merged_slices_still_tell_which_samples_had_stacks)
{
    struct engine *engine =
        replay_engine(off_on_off(), (struct engine_settings){SECOND, FOREVER, .history = 0});
    expect_shares_of_the_stacks(engine);
    assert_contains(notes_text(ask_engine(engine, query_of_calls(0))), "between 1.0 s and 2.0 s");
}

TEST(thinned_samples_still_tell_whether_they_had_stacks)
{
    enum { SECONDS = 20, PROCESSES = 4000 };
    struct replay *replay = replay_new("serve handle copy sort");
    for (int second = 0; second < SECONDS; second++) {
        for (int pid = 1; pid <= PROCESSES; pid++) {
            struct replay_sample sample = {.pid = pid, .tid = pid, .period = MILLISECOND};
            if (second % 4 == 1)
                sample.kernel_stack = pid % 2 ? "serve;handle;copy" : "serve;sort";
            else
                sample.ip = REPLAY_KERNEL + SORT;
            replay_sample(replay, sample);
        }
        replay_advance(replay, (uint64_t)(second + 1) * SECOND);
    }
    replay_end(replay, SECONDS * SECOND);
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 1 << 20});
    const struct snapshot *calls = ask_engine(engine, query_of_calls(0));
    require(calls->tallies[TALLY_THINNED] > 0);
    assert_int_equal(calls->totals->samples, SECONDS * PROCESSES);
    assert_int_equal(calls->calls->total, MILLISECOND * SECONDS / 4 * PROCESSES);
    assert_contains(notes_text(calls), "only 25.0% of this range's samples have stacks");
}

TEST(a_saved_snapshot_still_tells_which_samples_had_stacks)
{
    struct engine *engine = engine_of(off_on_off());
    FILE *file = fopen(scratch("saved.pb.gz"), "w");
    require(file);
    pprof_write(file, ask_engine(engine, (struct query){.shape = SHAPE_ARCHIVE, .no_lines = true}));
    require(fclose(file) == 0);

    struct error error = {0};
    struct source *source =
        input_open(&(struct input_request){.path = scratch("saved.pb.gz")}, &error);
    check(source, "%s", error.message);
    struct engine *reopened =
        engine_start(source, &(struct engine_settings){SECOND, FOREVER, .history = 0}, &error);
    check(reopened, "%s", error.message);
    expect_shares_of_the_stacks(test_keep(reopened, (GDestroyNotify)engine_free));
}

TEST(calls_are_compared_by_the_samples_with_stacks)
{
    struct query query = query_of_calls(0);
    query.baseline = (struct baseline){.from = SECOND, .to = 2 * SECOND, .is_a_range = true};
    const struct snapshot *snapshot = ask_engine(engine_of(off_on_off()), query);
    /* 800 ms in three seconds, against 200 ms in one. */
    assert_near(
        comparison_change(&snapshot->comparison, snapshot->calls->total, snapshot->calls->before),
        0.8 / 3 - 0.2, 1e-9);

    query.baseline = (struct baseline){.from = 0, .to = SECOND, .is_a_range = true};
    assert_contains(notes_text(ask_engine(engine_of(off_on_off()), query)),
                    "the baseline was taken without stacks");
}

TEST(each_view_with_totals_says_what_they_are_shares_of)
{
    struct stage *stage = stage_new(off_on_off(), "--window 10", 80, 24, "C.UTF-8");
    assert_contains(stage_text(stage),
                    "Total is of the 25.0% of samples that have stacks; Self is of all.");
    static const char *const keys[] = {"c", "7", "9"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        stage_type(stage, keys[i]);
        assert_contains(stage_text(stage), "Shares are of the 25.0% of samples that have stacks.");
    }
}
