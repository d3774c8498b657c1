#include "engine/capture/decode.h"
#include "tests/support/testing.h"

TEST(a_throttle_record_names_the_task_in_its_trailer)
{
    static uint64_t out[RECORD_MAX_SIZE / 8];
    const struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER,
        .sample_id_all = 1,
    };
    const struct {
        struct perf_event_header header;
        uint64_t time, id, stream_id;
        int32_t pid, tid;
        uint64_t trailer_time, trailer_id;
    } raw = {{.type = PERF_RECORD_THROTTLE, .size = sizeof raw}, 900, 7, 8, 41, 42, 901, 7};
    struct decoder decoder;
    decoder_init(&decoder);
    decoder_add_id(&decoder, 7, decoder_add_layout(&decoder, &attr, 3));
    struct count_record *throttle = (void *)out;
    assert_int_equal(decoder_decode(&decoder, &raw.header, 0, &throttle->head), DECODED_RECORD);
    decoder_destroy(&decoder);
    assert_int_equal(throttle->head.type, RECORD_THROTTLE);
    assert_int_equal(throttle->head.pid, 41);
    assert_int_equal(throttle->head.tid, 42);
    assert_int_equal(throttle->head.time, 901);
    assert_int_equal(throttle->event, 3);
}
