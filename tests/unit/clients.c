/* Clients share one engine, and none can tell that the others are there. */
#include <inttypes.h>

#include "engine/base/worker.h"
#include "engine/query/archive.h"
#include "tests/support/answers.h"
#include "tests/support/replay.h"
#include "tests/support/testing.h"
#include "tests/workloads/opaque.h"

enum { SECONDS = 6, OFF_CPU = 1, QUERIES = 9 };

static const struct engine_settings usual = {SECOND, 3 * SECOND, .history = 64 << 20};

static struct replay *busy_replay(void)
{
    struct replay *replay = replay_new("serve read write lock schedule");
    replay_derive_events(replay, true);
    replay_task(replay, RECORD_FOUND, 10, 10, "app");
    replay_map_self(replay, 10, "app");
    return replay;
}

/* Each second differs from the others. The last two have enough cells to be given digests. */
OPAQUE static void play_second(struct replay *replay)
{
    static const char *const stacks[] = {"serve;read", "serve;write;lock", "serve;read;lock"};
    uint64_t start = replay->now;
    int second = (int)(start / SECOND);
    for (int i = 0; second >= SECONDS - 2 && i < 9000; i++)
        replay_samples(replay, 1, 10, 100 + i % 100, i / 100, REPLAY_KERNEL);
    replay_samples(replay, 5 + second, 10, 10, 1, (uintptr_t)play_second);
    for (int i = 0; i < 20 + second; i++) {
        struct replay_sample sample = {RECORD_SAMPLE, 10, 10 + i % 2, .period = MILLISECOND,
                                       .kernel_stack = stacks[i * second % 3]};
        replay_advance(replay, replay->now + 30 * MILLISECOND);
        replay_switch(replay, sample.pid, sample.tid, SWITCH_IN);
        replay_sample(replay, sample);
        replay_advance(replay, replay->now + MILLISECOND);
        sample.type = RECORD_SWITCH_STACK;
        replay_sample(replay, sample);
        replay_switch(replay, sample.pid, sample.tid, SWITCH_BLOCKED);
    }
    replay_until(replay, start + SECOND);
}

static struct engine *finished_run(void)
{
    struct replay *replay = busy_replay();
    for (int second = 0; second < SECONDS; second++)
        play_second(replay);
    replay_end(replay, replay->now);
    struct engine *engine = replay_engine(replay, usual);
    ask_engine(engine, (struct query){0});
    return engine;
}

/* Between them they load lines, make and drop digests, pin ranges and copy the history. */
static struct query query_number(size_t number)
{
    static const char *const keys[QUERIES] = {"symbol",  "symbol",     "tid,cpu",
                                              "srcline", "dso,symbol", "comm"};
    struct query query = keys[number] ? query_by(NULL, keys[number]) : query_of_calls(0);
    query.span = FOREVER;
    query.patience = FOREVER;
    switch (number) {
    case 0:
        query.span = 3 * SECOND;
        break;
    case 1:
        query.span = SECOND;
        break;
    case 4:
        query.end = 4 * SECOND;
        query.span = 2 * SECOND;
        query.baseline = (struct baseline){SECOND, 2 * SECOND, .is_a_range = true};
        break;
    case 5:
        query.hide_kernel = true;
        break;
    case 6:
        query.event = OFF_CPU;
        query.inverted = true;
        break;
    case 7:
        query_count_inlined(&query);
        break;
    case 8:
        query = (struct query){.shape = SHAPE_ARCHIVE, .span = FOREVER, .patience = FOREVER};
        break;
    default:
        break;
    }
    return query;
}

static const char *archive_text(const struct archive *archive)
{
    const char *text = "";
    for (const struct slice *slice = archive->slices;
         slice < archive->slices + archive->slice_count; slice++) {
        uint64_t weight = 0;
        for (size_t i = 0; i < slice->cell_count; i++)
            weight += slice->cells[i].weight;
        text = format("%s%" PRIu64 ": %zu cells weigh %" PRIu64 "\n", text, slice->end,
                      (size_t)slice->cell_count, weight);
    }
    return text;
}

static const char *answer_text(const struct snapshot *snapshot)
{
    require(snapshot);
    if (snapshot->archive)
        return archive_text(snapshot->archive);
    require(snapshot->row_count > 0);
    uint64_t before = 0;
    for (size_t row = 0; row < snapshot->row_count; row++)
        before += snapshot->rows[row].before;
    return format("%" PRIu64 " to %" PRIu64 ", before %" PRIu64 "\n%s\n%s\n%s\n%s", snapshot->from,
                  snapshot->to, before, rows_text(snapshot, 0), rows_text(snapshot, OFF_CPU),
                  stacks_text(snapshot), notes_text(snapshot));
}

/* NULL if no answer comes. It fails no test, so any thread may call it. */
static struct snapshot *ask(struct client *client, const struct query *query)
{
    client_ask(client, query);
    return client_answer(client, clock_now() + 300 * SECOND);
}

static const char *take_text(struct snapshot *snapshot)
{
    return answer_text(test_keep(snapshot, (GDestroyNotify)snapshot_free));
}

/* What each query gets from an engine that is asked nothing else. */
static void answer_alone(const char *answers[QUERIES])
{
    for (size_t i = 0; i < QUERIES; i++) {
        struct query query = query_number(i);
        answers[i] = take_text(ask(engine_main_client(finished_run()), &query));
    }
}

enum { ROUNDS = 6 };

struct asker {
    struct client *client;
    struct query query;
    struct snapshot *answers[ROUNDS];
};

static void *keep_asking(void *argument)
{
    struct asker *asker = argument;
    for (size_t round = 0; round < ROUNDS; round++)
        asker->answers[round] = ask(asker->client, &asker->query);
    return NULL;
}

TEST(clients_that_ask_at_once_get_what_each_would_get_alone)
{
    const char *alone[QUERIES];
    answer_alone(alone);
    struct engine *engine = finished_run();
    struct asker askers[QUERIES];
    pthread_t threads[QUERIES];
    for (size_t i = 0; i < QUERIES; i++)
        askers[i] = (struct asker){engine_connect(engine), .query = query_number(i)};
    for (size_t i = 0; i < QUERIES; i++)
        threads[i] = thread_start("asker", keep_asking, &askers[i]);
    for (size_t i = 0; i < QUERIES; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < QUERIES; i++)
        for (size_t round = 0; round < ROUNDS; round++)
            assert_string_equal(take_text(askers[i].answers[round]), alone[i]);
}

TEST(answering_a_query_changes_nothing_for_the_next)
{
    const char *alone[QUERIES];
    answer_alone(alone);
    struct client *client = engine_main_client(finished_run());
    for (int step = 0; step < 60; step++) {
        size_t number = random_below(QUERIES);
        struct query query = query_number(number);
        assert_string_equal(take_text(ask(client, &query)), alone[number]);
    }
}

TEST(a_client_that_waits_for_a_later_time_holds_up_no_other)
{
    struct replay *replay = busy_replay();
    play_second(replay);
    struct engine *engine = replay_engine(replay, usual);
    struct client *patient = engine_connect(engine);
    struct query later = query_number(0), sooner = later;
    later.end = 2 * SECOND;
    sooner.end = SECOND;
    client_ask(patient, &later);
    assert_int_equal(samples_of(ask_engine(engine, sooner), "play_second"), 5);
    require(!client_answer(patient, 0));
    play_second(replay);
    assert_contains(take_text(client_answer(patient, clock_now() + 300 * SECOND)),
                    "play_second: 11 ");
}

TEST(each_clients_range_stays_exact_while_the_history_around_it_merges)
{
    struct replay *replay = replay_new("work");
    struct engine *engine = replay_engine(replay, usual);
    struct client *clients[] = {engine_main_client(engine), engine_connect(engine)};
    struct query seconds[] = {{.end = 8 * SECOND, .span = SECOND},
                              {.end = 14 * SECOND, .span = SECOND}};
    for (int second = 0; second < 3000; second++) {
        replay_samples(replay, MIN(second, 20), 10, 10, 0, REPLAY_KERNEL);
        replay_advance(replay, replay->now + SECOND);
        if (second != 15)
            continue;
        replay_until(replay, replay->now);
        for (size_t i = 0; i < G_N_ELEMENTS(clients); i++)
            snapshot_free(ask(clients[i], &seconds[i]));
    }
    replay_end(replay, replay->now);
    const struct query unpinned = {.end = 101 * SECOND, .span = SECOND};
    struct client *third = engine_connect(engine);
    snapshot_free(ask(third, &(struct query){.end = FOREVER}));
    g_autoptr(Snapshot) merged = ask(third, &unpinned);
    require(merged && merged->to - merged->from > SECOND);
    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++) {
        g_autoptr(Snapshot) pinned = ask(clients[i], &seconds[i]);
        require(pinned && pinned->to == seconds[i].end && pinned->from == pinned->to - SECOND);
        assert_int_equal(pinned->totals->samples, pinned->from / SECOND);
    }
}
