/* Block requests, from replayed raw data. Times are nanoseconds. */
#include "engine/model/requests.h"
#include "engine/model/device_names.h"
#include "tests/support/answers.h"
#include "tests/support/stage.h"
#include "tests/support/testing.h"

enum { WRITER = 10, READER = 11, INTERRUPTED = 12, DISK = 8 << DEVICE_MINOR_BITS | 16 };
enum { ISSUE, COMPLETE, REQUEUE, BYTES, ERRORS, LATENCY };

struct step {
    uint64_t sector;
    uint32_t sectors;
    char rwbs[8];
    int32_t error;
    uint32_t device;
};

static struct replay *with_requests(void)
{
    static const char fields[] = "\tfield:sector_t sector;\toffset:0;\tsize:8;\tsigned:0;\n"
                                 "\tfield:unsigned int nr_sector;\toffset:8;\tsize:4;\tsigned:0;\n"
                                 "\tfield:char rwbs[8];\toffset:12;\tsize:8;\tsigned:0;\n"
                                 "\tfield:int error;\toffset:20;\tsize:4;\tsigned:1;\n"
                                 "\tfield:dev_t dev;\toffset:24;\tsize:4;\tsigned:0;\n";
    struct replay *replay = replay_new("submit");
    replay_add_event(replay, "block:block_rq_issue", fields);
    replay_add_event(replay, "block:block_rq_complete", fields);
    replay_add_event(replay, "block:block_rq_requeue", fields);
    require(replay_derive_events(replay, false) == LATENCY);
    replay_task(replay, RECORD_FOUND, WRITER, WRITER, "writer");
    replay_task(replay, RECORD_FOUND, READER, READER, "reader");
    replay_task(replay, RECORD_FOUND, INTERRUPTED, INTERRUPTED, "interrupted");
    return replay;
}

static void take(struct replay *replay, uint64_t time, uint16_t event, uint64_t sector,
                 uint32_t sectors, const char *rwbs, int error)
{
    struct step step = {.sector = sector, .sectors = sectors, .error = error, .device = DISK};
    g_strlcpy(step.rwbs, rwbs, sizeof step.rwbs);
    int issuer = *rwbs == 'R' ? READER : WRITER, pid = event == ISSUE ? issuer : INTERRUPTED;
    replay_advance(replay, time);
    replay_sample(replay,
                  (struct replay_sample){RECORD_SAMPLE, pid, pid, event, .raw = &step,
                                         .raw_size = sizeof step, .kernel_stack = "submit"});
}

static const struct snapshot *report_by(struct replay *replay, const char *keys)
{
    struct query query = query_by(&replay->source, keys);
    replay_end(replay, replay->now + 1);
    struct engine_settings settings = {SECOND, 10 * SECOND, 64 << 20, .first_query = &query};
    return ask_engine(replay_engine(replay, settings), query);
}

TEST(a_request_is_timed_once_for_its_issuer_through_requeues_and_parts)
{
    struct replay *replay = with_requests();
    take(replay, 100, ISSUE, 64, 16, "W", 0);
    take(replay, 110, ISSUE, 64, 8, "R", 0);
    take(replay, 120, REQUEUE, 64, 16, "W", 0);
    take(replay, 130, ISSUE, 64, 16, "W", 0);
    take(replay, 140, COMPLETE, 64, 8, "W", 0);
    take(replay, 150, COMPLETE, 64, 8, "R", -5);
    take(replay, 170, COMPLETE, 72, 8, "W", 0);
    const struct snapshot *snapshot = report_by(replay, "comm,object");
    assert_string_equal(rows_text(snapshot, LATENCY), "reader 8:16: 1 40\nwriter 8:16: 1 70\n");
    assert_string_equal(rows_text(snapshot, BYTES), "writer 8:16: 1 8192\n");
    assert_string_equal(rows_text(snapshot, ERRORS), "reader 8:16: 1 1\n");
}

TEST(flushes_and_requests_for_one_sector_end_in_their_order)
{
    struct replay *replay = with_requests();
    take(replay, 100, ISSUE, 0, 0, "FF", 0);
    take(replay, 101, ISSUE, 0, 8, "WS", 0);
    take(replay, 102, ISSUE, 0, 8, "W", 0);
    take(replay, 110, COMPLETE, UINT64_MAX, 0, "FF", 0);
    take(replay, 111, COMPLETE, 0, 0, "WS", 0); /* the empty write that asked for the flush */
    take(replay, 121, COMPLETE, 0, 8, "WS", 0);
    take(replay, 132, COMPLETE, 0, 8, "W", 0);
    assert_string_equal(rows_text(report_by(replay, "rwbs"), LATENCY),
                        "FF: 1 10\nW: 1 30\nWS: 1 20\n");
}

TEST(no_request_is_paired_across_a_gap)
{
    struct replay *replay = with_requests();
    take(replay, 100, ISSUE, 8, 8, "W", 0);
    replay_gap(replay, 200);
    take(replay, 300, ISSUE, 8, 8, "W", 0);
    take(replay, 305, COMPLETE, 8, 8, "W", 0);
    assert_string_equal(rows_text(report_by(replay, "rwbs"), LATENCY), "W: 1 5\n");
}

TEST(the_table_of_requests_is_bounded_and_counts_what_it_drops)
{
    enum { MANY = 3 * MAX_OPEN_REQUESTS };
    struct open_requests requests = {0};
    for (uint64_t i = 0; i < MANY; i++) {
        struct request request = {.key.sector = i < 2 * (uint64_t)MAX_NAMESAKES ? 0 : i};
        open_requests_issue(&requests, &request, sizeof(struct open_request));
        require(requests.count <= MAX_OPEN_REQUESTS);
    }
    assert_int_equal(requests.count + requests.dropped, MANY);
    open_requests_clear(&requests);
}

TEST(the_screen_opens_on_devices_by_name_and_leads_to_their_processes)
{
    struct replay *replay = with_requests();
    device_names_add(replay->kinds.devices, DISK, "sdb");
    take(replay, 100, ISSUE, 8, 8, "WS", 0);
    take(replay, 100 + 2 * MILLISECOND, COMPLETE, 8, 8, "WS", 0);
    replay_until(replay, SECOND);
    struct stage *stage = stage_new(replay, "", 120, 24, "C.UTF-8");
    assert_contains(stage_selected_line(stage), "sdb");
    assert_contains(stage_selected_line(stage), "2 ms");
    stage_key(stage, '\r');
    assert_contains(stage_selected_line(stage), "writer");
}
