/* A tracker that the rest of viewer has never heard of is counted, saved and shown. */
#include "engine/formats/writers.h"
#include "engine/ingest/ingest.h"
#include "tests/support/answers.h"
#include "tests/support/process.h"
#include "tests/support/replay.h"

static bool declare(struct kinds *kinds G_GNUC_UNUSED)
{
    return true;
}

/* A thread's block is the time at which it started. */
static void hear(struct tracker *tracker, const struct record *fork)
{
    struct thread *thread = tasks_thread(&tracker->ingest->profile.tasks, fork);
    if (fork->time >= tracker->ingest->gap_until)
        *tracker_slot(tracker, thread) = g_memdup2(&fork->time, sizeof fork->time);
}

static void end_thread(struct tracker *tracker, struct thread *thread, uint64_t time)
{
    const uint64_t *start = tracker_block(tracker, thread);
    if (start)
        tracker_count(tracker, thread, (struct derived_sample){.weight = time - *start});
}

static void forget(struct tracker *tracker, uint64_t time G_GNUC_UNUSED)
{
    FOR_EACH_THREAD (thread, &tracker->ingest->profile.tasks)
        g_clear_pointer(tracker_slot(tracker, thread), g_free);
}

static const struct tracker_type lifetime_tracker = {
    .name = "lifetime",
    .weighs_time = true,
    .records = RECORD_BIT(RECORD_FORK),
    .declare = declare,
    .hear = hear,
    .end_thread = end_thread,
    .forget = forget,
};

static void start_at(struct replay *replay, uint64_t milliseconds, int tid)
{
    replay_advance(replay, milliseconds * MILLISECOND);
    replay_fork(replay, 10, 10, tid);
}

static void exit_at(struct replay *replay, uint64_t milliseconds, int tid)
{
    replay_advance(replay, milliseconds * MILLISECOND);
    replay_task(replay, RECORD_EXIT, 10, tid, "");
}

TEST(a_new_tracker_needs_nothing_but_its_type)
{
    struct replay *replay = replay_new("work");
    size_t lifetime = replay_derive_events(replay, false) + 1;
    tracker_declare(&lifetime_tracker, &replay->kinds);
    source_set_kinds(&replay->source, &replay->kinds);
    replay_task(replay, RECORD_FOUND, 10, 10, "app");
    start_at(replay, 100, 11);
    start_at(replay, 200, 12);
    exit_at(replay, 1100, 11);
    replay_gap(replay, 1200 * MILLISECOND);
    start_at(replay, 1300, 13);
    exit_at(replay, 1400, 12);
    exit_at(replay, 1800, 13);
    replay_end(replay, 2 * SECOND);
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){.refresh = SECOND, .window = FOREVER});
    assert_string_equal(rows_text(ask_engine(engine, query_by(NULL, "tid")), lifetime),
                        "11 app: 1 1000000000\n13 app: 1 500000000\n");

    FILE *out = fopen(scratch("snapshot"), "we");
    require(out);
    pprof_write(out, ask_engine(engine, (struct query){.shape = SHAPE_ARCHIVE}));
    require(fclose(out) == 0);
    const char *report = must_run("$VIEWER -i $SCRATCH/snapshot --stdio -s comm");
    assert_contains(report, "# lifetime: 2 samples");
    assert_contains(report, "Threads");
    assert_contains(report, " 0.75 ");
}
