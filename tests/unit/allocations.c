/* The books of `allocations`, from replayed calls, and the budget of its probes. */
#include "engine/capture/fault_rate.h"
#include "engine/capture/heap_watch.h"
#include "symbols/sites.h"
#include "tests/support/answers.h"
#include "tests/support/heap_calls.h"
#include "tests/support/testing.h"

enum { PID = 7, OTHER_PID = 8 };

static struct engine *start(struct replay *replay)
{
    replay_task(replay, RECORD_FOUND, PID, PID, "shop");
    replay_task(replay, RECORD_FOUND, OTHER_PID, OTHER_PID, "other");
    return replay_engine(replay, (struct engine_settings){
                                     .refresh = SECOND, .window = FOREVER, .history = 64 << 20});
}

static const struct snapshot *at(struct replay *replay, struct engine *engine, uint64_t time)
{
    replay_until(replay, time);
    struct query query = query_by(NULL, "symbol");
    query.span = FOREVER;
    query.end = time;
    return ask_engine(engine, query);
}

#define expect_at(seconds, text)                                                                   \
    assert_string_equal(rows_text(at(replay, engine, (seconds)*SECOND), 0), text)

TEST(a_free_takes_its_block_out_of_the_second_in_which_it_was_allocated)
{
    struct replay *replay = heap_replay_new();
    struct engine *engine = start(replay);
    replay_advance(replay, SECOND);
    replay_malloc(replay, PID, "cache", 0x10, 100);
    replay_malloc(replay, PID, "leak", 0x20, 7);
    replay_malloc(replay, PID, "leak", 0, 1 << 30); /* which fails */
    expect_at(2, "cache: 1 100\nleak: 1 7\n");
    replay_advance(replay, 5 * SECOND);
    replay_free(replay, OTHER_PID, 0x20);
    replay_free(replay, PID, 0x10);
    replay_free(replay, PID, 0x30);
    const struct snapshot *snapshot = at(replay, engine, 6 * SECOND);
    assert_string_equal(rows_text(snapshot, 0), "leak: 1 7\n");
    assert_near(snapshot_measure(snapshot, 0, 0)->byte_ages / 7, 4.5 * SECOND, 1);
    expect_at(2, "leak: 1 7\n");
}

TEST(no_block_outlives_a_gap_or_the_start_of_the_next_watch)
{
    struct replay *replay = heap_replay_new();
    struct engine *engine = start(replay);
    replay_malloc(replay, PID, "cache", 0x10, 100);
    expect_at(1, "cache: 1 100\n");
    replay_gap(replay, 3 * SECOND / 2);
    replay_malloc(replay, PID, "churn", 0x20, 100);
    replay_advance(replay, 3 * SECOND / 2);
    replay_malloc(replay, PID, "leak", 0x30, 5);
    expect_at(2, "leak: 1 5\n");
    assert_contains(notes_text(at(replay, engine, 2 * SECOND)), "1 allocated blocks are left out");

    replay_count(replay, RECORD_WATCH, WATCH_FREES);
    replay_malloc(replay, PID, "churn", 0x40, 100);
    replay_advance(replay, 3 * SECOND);
    replay_count(replay, RECORD_WATCH, WATCH_ALL);
    replay_malloc(replay, PID, "leak", 0x50, 5);
    expect_at(4, "leak: 2 10\n");

    replay_count(replay, RECORD_WATCH, WATCH_NOTHING);
    expect_at(5, "leak: 2 10\n");
    replay_count(replay, RECORD_WATCH, WATCH_ALL);
    replay_malloc(replay, PID, "leak", 0x60, 6);
    replay_count(replay, RECORD_WATCH, WATCH_NOTHING);
    expect_at(6, "leak: 1 6\n");
    const struct snapshot *snapshot = at(replay, engine, 6 * SECOND);
    assert_near(snapshot_watched_percent(snapshot), 50, 0.01);
    assert_contains(notes_text(snapshot), "during the latest watch");
}

TEST(blocks_go_when_their_question_is_asked_again)
{
    struct replay *replay = heap_replay_new();
    struct engine *engine = start(replay);
    replay_malloc(replay, PID, "cache", 0x10, 100);
    expect_at(1, "cache: 1 100\n");
    for (uint64_t starts = 0; starts <= 1; starts++) {
        struct count_record *change = replay_record(replay, sizeof *change, RECORD_TOPIC, PID, PID);
        change->starts = starts;
        replay_commit(replay);
        expect_at(2 + starts, starts ? "" : "cache: 1 100\n");
    }
}

TEST(an_exec_and_an_exit_give_everything_back)
{
    struct replay *replay = heap_replay_new();
    struct engine *engine = start(replay);
    replay_task(replay, RECORD_FOUND, 9, 9, "stays");
    replay_malloc(replay, PID, "cache", 0x10, 100);
    replay_malloc(replay, OTHER_PID, "leak", 0x10, 1);
    expect_at(1, "cache: 1 100\nleak: 1 1\n");
    replay_task(replay, RECORD_EXEC, PID, PID, "next");
    expect_at(2, "leak: 1 1\n");
    replay_task(replay, RECORD_EXIT, OTHER_PID, OTHER_PID, "");
    expect_at(3, "");
}

TEST(random_calls_add_up_to_the_books_while_slices_merge)
{
    enum { BLOCKS = 64 };
    static const char *const stacks[] = {"cache", "churn", "leak"};
    struct replay *replay = heap_replay_new();
    struct engine *engine = start(replay);
    uint64_t sizes[BLOCKS] = {0}, time = 0;
    for (int round = 0; round < 30; round++) {
        for (int step = 0; step < 100; step++) {
            replay_advance(replay, time += random_below(2000) * MILLISECOND);
            uint32_t block = random_below(BLOCKS);
            if (sizes[block])
                replay_free(replay, PID, 16 + block);
            sizes[block] = sizes[block] ? 0 : 1 + random_below(5000);
            if (sizes[block])
                replay_malloc(replay, PID, stacks[block % 3], 16 + block, sizes[block]);
        }
        time += SECOND - time % SECOND;
        uint64_t books = 0;
        for (size_t block = 0; block < BLOCKS; block++)
            books += sizes[block];
        assert_int_equal(at(replay, engine, time)->totals->weight, books);
    }
}

TEST(too_many_blocks_become_a_sample_with_the_same_sum)
{
    enum { BLOCKS = 600 * 1000 };
    struct replay *replay = heap_replay_new();
    struct engine *engine = start(replay);
    replay_malloc(replay, PID, "cache", 8, 1 << 20);
    for (uint64_t block = 1; block <= BLOCKS; block++) {
        replay_malloc(replay, PID, "leak", 16 * block, 24);
        if (block % 10000 == 0)
            replay_until(replay, block * 1000);
    }
    const struct snapshot *snapshot = at(replay, engine, SECOND);
    assert_int_equal(snapshot_measure(snapshot, row_named(snapshot, "cache"), 0)->weight, 1 << 20);
    const struct measure *leak = snapshot_measure(snapshot, row_named(snapshot, "leak"), 0);
    assert_near((double)leak->weight, 24.0 * BLOCKS, 0.01 * 24 * BLOCKS);
    assert_near((double)leak->samples, BLOCKS, 0.01 * BLOCKS);
    assert_contains(notes_text(snapshot), "random sample");
}

struct watched {
    double lost, all, unwatched; /* shares of the time */
};

/* A minute of a target that loses these shares of its time at each level. */
static struct watched simulate(double to_all, double to_frees)
{
    const uint64_t step = 2 * MILLISECOND, steps = 30000;
    const double losses[] = {[WATCH_FREES] = to_frees, [WATCH_ALL] = to_all};
    struct heap_watch watch = {0};
    struct watched shares = {0};
    enum watch_level level = WATCH_ALL;
    for (uint64_t i = 0; i < steps; i++) {
        shares.lost += losses[level] / (double)steps;
        shares.all += (level == WATCH_ALL) / (double)steps;
        shares.unwatched += (level == WATCH_NOTHING) / (double)steps;
        level = heap_watch_choose(&watch, level, step, (uint64_t)(losses[level] * (double)step));
    }
    return shares;
}

TEST(the_target_loses_less_than_a_tenth_and_frees_stay_watched_if_they_can)
{
    require(simulate(0.06, 0.02).all > 0.999);
    require(simulate(0.15, 0.04).unwatched == 0);
    for (int i = 0; i < 100; i++) {
        double to_all = random_below(1000) / 1e3;
        struct watched shares = simulate(to_all, to_all * random_below(500) / 1e3);
        check(shares.lost < 0.075 && shares.all > 0, "%g is lost of %g", shares.lost, to_all);
    }
}

TEST(the_period_of_faults_rises_at_once_and_falls_after_a_quiet_second)
{
    assert_int_equal(fault_period_after(29, 900, MILLISECOND), 29);
    assert_int_equal(fault_period_after(29, 1000, 40 * MILLISECOND), 113);
    assert_int_equal(fault_period_after(113, 7000, SECOND), 449);
    assert_int_equal(fault_period_after(449, 1500, SECOND), 449);
    assert_int_equal(fault_period_after(449, 0, SECOND / 2), 449);
    assert_int_equal(fault_period_after(449, 10, SECOND), 7);
    assert_int_equal(fault_period_after(1801, 99999, SECOND), 1801);
}

#ifdef __x86_64__
#define SET(name) "set" #name " %b[" #name "]\n"
#define FLAG(name, code) [name] "=m"(holds[code])

TEST(a_sites_condition_holds_when_the_processor_says_so)
{
    for (int round = 0; round < 1000; round++) {
        uint8_t a = (uint8_t)random_below(256), b = round % 8 ? (uint8_t)random_below(256) : a;
        uint8_t holds[SITE_CONDITIONS] = {0};
        __asm__("cmpb %[left], %[right]\n" SET(o) SET(b) SET(e) SET(be) SET(s) SET(p) SET(l) SET(le)
                : FLAG(o, 0), FLAG(b, 2), FLAG(e, 4), FLAG(be, 6), FLAG(s, 8), FLAG(p, 10),
                  FLAG(l, 12), FLAG(le, 14)
                : [left] "q"(a), [right] "q"(b)
                : "cc");
        uint64_t flags =
            (uint64_t)(holds[2] | holds[10] << 2 | holds[4] << 6 | holds[8] << 7 | holds[0] << 11);
        for (int code = 0; code < SITE_CONDITIONS; code++)
            require(site_condition_holds((uint8_t)(code + 1), flags) ==
                    (holds[code & ~1] != code % 2));
    }
}
#endif
