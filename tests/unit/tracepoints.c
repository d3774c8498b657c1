/* Fields, weights and latency, from replayed raw data. Times without a unit are nanoseconds. */
#include "engine/model/open_calls.h"
#include "tests/support/answers.h"
#include "tests/support/replay.h"
#include "tests/support/stand_in.h"
#include "tests/support/testing.h"

enum { PID = 10 };
enum { ENTRY, EXIT, LATENCY };

/* The raw data of a made-up tracepoint, and its format. */
struct io {
    uint64_t common_fields;
    int16_t disk;
    char verb[6];
    int64_t bytes;
    uint32_t path_place;
    char path[12];
};

static const char io_fields[] = "\tfield:short disk;\toffset:8;\tsize:2;\tsigned:1;\n"
                                "\tfield:char verb[6];\toffset:10;\tsize:6;\tsigned:0;\n"
                                "\tfield:long bytes;\toffset:16;\tsize:8;\tsigned:1;\n"
                                "\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:0;\n";

static struct replay *with_pair(const char *entry, const char *exit, const char *fields)
{
    struct replay *replay = replay_new("submit complete outer inner");
    replay_add_event(replay, entry, fields);
    replay_add_event(replay, exit, fields);
    require(replay_derive_events(replay, false) == LATENCY);
    replay_task(replay, RECORD_FOUND, PID, PID, "app");
    return replay;
}

static struct replay *with_io(void)
{
    return with_pair("disk:io_begin", "disk:io_end", io_fields);
}

static void add_io(struct replay *replay, uint64_t time, int tid, uint16_t event, struct io io)
{
    io.path_place = (uint32_t)((strlen(io.path) + 1) << 16 | offsetof(struct io, path));
    replay_advance(replay, time);
    replay_sample(replay, (struct replay_sample){
                              RECORD_SAMPLE, PID, tid, event, .raw = &io, .raw_size = sizeof io,
                              .kernel_stack = event == ENTRY ? "submit" : "complete"});
}

/* Ends the run, and asks as a report with these keys does. */
static const struct snapshot *report_by(struct replay *replay, const char *keys)
{
    struct query query = query_by(&replay->source, keys);
    replay_end(replay, replay->now + 1);
    struct engine_settings settings = {SECOND, 10 * SECOND, 64 << 20, .first_query = &query};
    return ask_engine(replay_engine(replay, settings), query);
}

TEST(samples_are_told_apart_by_numbers_and_by_texts)
{
    struct replay *replay = with_io();
    add_io(replay, 1, PID, ENTRY, (struct io){.disk = -2, .verb = "read", .path = "/a"});
    add_io(replay, 2, PID, ENTRY, (struct io){.disk = -2, .verb = "read\0x", .path = "/a"});
    add_io(replay, 3, PID, ENTRY, (struct io){.disk = -2, .verb = "read", .path = "/b"});
    add_io(replay, 4, PID, ENTRY,
           (struct io){.disk = 7, .verb = "append", .bytes = 'x', .path = "/a"});
    assert_string_equal(rows_text(report_by(replay, "disk,verb,path"), ENTRY),
                        "-2 read /a: 2 2\n"
                        "-2 read /b: 1 1\n"
                        "7 append /a: 1 1\n");
}

TEST(a_weight_sums_a_field_and_a_negative_or_missing_one_weighs_nothing)
{
    struct replay *replay = with_io();
    struct error error;
    require(kinds_weigh_by(&replay->kinds, "bytes", &error));
    add_io(replay, 1, PID, EXIT, (struct io){.disk = 1, .bytes = 4096});
    add_io(replay, 2, PID, EXIT, (struct io){.disk = 1, .bytes = INT64_C(1) << 33});
    add_io(replay, 3, PID, EXIT, (struct io){.disk = 2, .bytes = -11});
    const struct io cut_short = {.disk = 3, .bytes = 5};
    replay_sample(replay, (struct replay_sample){RECORD_SAMPLE, PID, PID, EXIT, .raw = &cut_short,
                                                 .raw_size = offsetof(struct io, bytes) + 4});
    assert_string_equal(rows_text(report_by(replay, "disk"), EXIT), "1: 2 8589938688\n"
                                                                    "2: 1 0\n"
                                                                    "3: 1 0\n");
}

TEST(latency_pairs_within_a_thread_and_counts_under_the_entry)
{
    struct replay *replay = with_io();
    add_io(replay, 5, PID, EXIT, (struct io){0}); /* under way at the start */
    add_io(replay, 100, PID, ENTRY, (struct io){.disk = 1});
    add_io(replay, 110, PID + 1, ENTRY, (struct io){.disk = 2});
    add_io(replay, 133, PID, EXIT, (struct io){.disk = 9});
    add_io(replay, 140, PID, EXIT, (struct io){0});
    add_io(replay, 200, PID, ENTRY, (struct io){.disk = 3}); /* never ends */
    add_io(replay, 300, PID, ENTRY, (struct io){.disk = 4});
    add_io(replay, 307, PID, EXIT, (struct io){0});
    add_io(replay, 400, PID, EXIT, (struct io){0});
    add_io(replay, 3 * SECOND + 111, PID + 1, EXIT, (struct io){0});
    assert_string_equal(rows_text(report_by(replay, "disk,symbol"), LATENCY),
                        "1 submit: 1 33\n"
                        "2 submit: 1 3000000001\n"
                        "4 submit: 1 7\n");
}

TEST(no_exit_is_paired_with_an_entry_from_before_or_within_a_gap)
{
    struct replay *replay = with_io();
    add_io(replay, 100, PID, ENTRY, (struct io){.disk = 1});
    replay_gap(replay, 200);
    add_io(replay, 150, PID + 1, ENTRY, (struct io){.disk = 2});
    add_io(replay, 200, PID + 2, ENTRY, (struct io){.disk = 3});
    for (int i = 0; i < 3; i++)
        add_io(replay, 260, PID + i, EXIT, (struct io){0});
    const struct snapshot *snapshot = report_by(replay, "disk");
    assert_string_equal(rows_text(snapshot, LATENCY), "3: 1 60\n");
    require(snapshot->totals[ENTRY].samples == 3 && snapshot->totals[EXIT].samples == 3);
}

TEST(percentiles_and_bins_tell_the_rare_slow_call_from_the_usual_one)
{
    struct replay *replay = with_io();
    for (int call = 0; call < 200; call++) {
        uint64_t span = call == 77 ? 1 << 26 : call % 50 == 0 ? 300000 : 2000;
        add_io(replay, replay->now, PID, ENTRY, (struct io){0});
        add_io(replay, replay->now + span, PID, EXIT, (struct io){0});
    }
    const struct snapshot *snapshot = report_by(replay, "comm");
    const struct latency *latency = &snapshot->latencies[row_named(snapshot, "app")];
    assert_int_equal(latency->p50, 2000);
    assert_int_equal(latency->p99, 300000);
    assert_int_equal(latency->max, 1 << 26);
    const uint64_t bins[LATENCY_BINS] = {[1] = 195, [5] = 4, [9] = 1};
    assert_memory_equal(latency->bins, bins, sizeof bins);
}

static void add_kernel_probe(struct replay *replay, uint64_t time, uint16_t event,
                             const char *stack)
{
    replay_advance(replay, time);
    replay_sample(replay,
                  (struct replay_sample){RECORD_SAMPLE, PID, PID, event, .kernel_stack = stack});
}

TEST(nested_calls_of_a_kernel_function_end_innermost_first)
{
    struct replay *replay = with_pair("kprobe:submit", "kretprobe:submit", "");
    add_kernel_probe(replay, 100, ENTRY, "outer;submit");
    add_kernel_probe(replay, 120, ENTRY, "outer;submit;inner;submit");
    add_kernel_probe(replay, 125, EXIT, "outer;submit;inner");
    add_kernel_probe(replay, 400, EXIT, "outer");
    replay_end(replay, SECOND);
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 64 << 20});
    assert_string_equal(stacks_text(ask_engine(engine, query_of_calls(LATENCY))),
                        "outer;submit 300\n"
                        "outer;submit;inner;submit 5\n");
}

static void add_user_probe(struct replay *replay, uint64_t time, int tid, uint16_t event,
                           uint64_t stack_pointer)
{
    const struct probe_hit hit = {.stack_pointer = stack_pointer,
                                  .return_address = 0x1234,
                                  .kind = event == ENTRY ? HIT_ENTRY : HIT_EXIT};
    replay_advance(replay, time);
    replay_sample(replay, (struct replay_sample){RECORD_SAMPLE, PID, tid, event, .raw = &hit,
                                                 .raw_size = sizeof hit});
}

static struct replay *with_user_probes(void)
{
    return with_pair("uprobe:app:work", "uretprobe:app:work",
                     "\tfield:u32 " PROBE_HIT_FIELD ";\toffset:44;\tsize:4;\tsigned:0;\n");
}

TEST(a_user_call_is_known_by_its_place_on_the_stack_whatever_thread_it_ends_on)
{
    struct replay *replay = with_user_probes();
    replay_task(replay, RECORD_FOUND, PID, 11, "fiber");
    add_user_probe(replay, 100, PID, ENTRY, 0x7000);
    add_user_probe(replay, 110, PID, ENTRY, 0x6f00); /* an exception skips its exit */
    add_user_probe(replay, 120, 11, ENTRY, 0x9000);
    add_user_probe(replay, 150, PID, EXIT, 0x7000);
    add_user_probe(replay, 320, PID, EXIT, 0x9000);
    add_user_probe(replay, 400, PID, ENTRY, 0x7000);
    replay_gap(replay, 410);
    add_user_probe(replay, 500, PID, EXIT, 0x7000);
    assert_string_equal(rows_text(report_by(replay, "comm"), LATENCY), "app: 1 50\n"
                                                                       "fiber: 1 200\n");
}

static void expect_timed_or_noted(struct replay *replay, uint64_t calls)
{
    const struct snapshot *snapshot = report_by(replay, "comm");
    uint64_t untimed = calls - snapshot->totals[LATENCY].samples;
    require(untimed > 0 && untimed < calls);
    assert_int_equal(snapshot->tallies[TALLY_UNTIMED], untimed);
    assert_contains(notes_of(snapshot), format("%lu unfinished calls were forgotten", untimed));
}

TEST(user_calls_that_find_no_room_are_counted_in_a_note)
{
    enum { CALLS = MAX_OPEN_CALLS + 10 };
    struct replay *replay = with_user_probes();
    for (uint64_t call = 0; call < CALLS; call++)
        add_user_probe(replay, 100, PID, ENTRY, 16 * call);
    for (uint64_t call = 0; call < CALLS; call++)
        add_user_probe(replay, 200, PID, EXIT, 16 * call);
    expect_timed_or_noted(replay, CALLS);
}

TEST(kernel_calls_that_nest_too_deeply_are_counted_in_a_note)
{
    enum { CALLS = 300 };
    struct replay *replay = with_pair("kprobe:submit", "kretprobe:submit", "");
    for (int call = 0; call < CALLS; call++)
        add_kernel_probe(replay, 100, ENTRY, "submit");
    for (int call = 0; call < CALLS; call++)
        add_kernel_probe(replay, 200, EXIT, "outer");
    expect_timed_or_noted(replay, CALLS);
}

static int by_value(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

enum { THREADS = 3, DISKS = 3, STEPS = 3000 };

/* The calls that can be timed, by disk. */
struct timed_calls {
    uint64_t spans[DISKS][STEPS];
    size_t count[DISKS];
};

static void play_random_calls(struct replay *replay, struct timed_calls *timed)
{
    uint64_t began[THREADS] = {0}, gap_until = 0;
    int16_t disks[THREADS] = {0};
    for (int step = 0; step < STEPS; step++) {
        uint64_t time = replay->now + 1 + (random_below(20 * MILLISECOND) >> random_below(20));
        int i = (int)random_below(THREADS);
        if (!random_below(100)) {
            uint64_t until = time + random_below(10 * MILLISECOND);
            replay_advance(replay, time);
            replay_gap(replay, until);
            gap_until = MAX(gap_until, until);
            memset(began, 0, sizeof began);
        } else if (random_below(2)) {
            disks[i] = (int16_t)random_below(DISKS);
            began[i] = time >= gap_until ? time : 0;
            add_io(replay, time, PID + i, ENTRY, (struct io){.disk = disks[i]});
        } else {
            if (began[i])
                timed->spans[disks[i]][timed->count[disks[i]]++] = time - began[i];
            began[i] = 0;
            add_io(replay, time, PID + i, EXIT, (struct io){0});
        }
    }
}

/* A percentile is the mean of its bucket, which is at most a quarter wider than its start. */
static void check_percentile(uint64_t shown, const uint64_t *sorted, size_t count, size_t percent)
{
    size_t rank = (count * percent + 99) / 100;
    double exact = (double)sorted[rank - 1];
    assert_near((double)shown, exact, exact / 4);
}

TEST(for_any_calls_and_gaps_latency_is_what_a_plain_list_of_the_calls_gives)
{
    for (int round = 0; round < 5; round++) {
        struct replay *replay = with_io();
        struct timed_calls *timed = test_keep(g_new0(struct timed_calls, 1), g_free);
        play_random_calls(replay, timed);
        const struct snapshot *snapshot = report_by(replay, "disk");
        for (int disk = 0; disk < DISKS; disk++) {
            uint64_t *spans = timed->spans[disk], sum = 0;
            size_t count = timed->count[disk], row = row_named(snapshot, format("%d", disk));
            require(count > 0);
            qsort(spans, count, sizeof *spans, by_value);
            for (size_t i = 0; i < count; i++)
                sum += spans[i];
            assert_int_equal(snapshot_measure(snapshot, row, LATENCY)->samples, count);
            assert_int_equal(snapshot_measure(snapshot, row, LATENCY)->weight, sum);
            check_percentile(snapshot->latencies[row].p50, spans, count, 50);
            check_percentile(snapshot->latencies[row].p99, spans, count, 99);
            double longest = (double)spans[count - 1];
            assert_near((double)snapshot->latencies[row].max, longest, longest / 1000);
        }
    }
}
