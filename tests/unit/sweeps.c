/* How what a sweep writes is placed in time. */
#include "engine/capture/timing/sweeps.h"

#include "engine/base/clock.h"
#include "engine/capture/timing/protocol.h"
#include "tests/support/testing.h"

enum { CUT = 1000, SWEPT_AT = 1100, TOPIC = 7 };

struct one_sum {
    struct timing_header header;
    struct timing_sum sum;
};

static void write_sum(GByteArray *output, int32_t tid, enum timing_message message, uint64_t time,
                      uint64_t since)
{
    const struct one_sum one = {{.message = (uint8_t)message, .count = 1},
                                {.count = 1, .time = time, .longest = time}};
    const struct swept swept = {.size = sizeof swept + sizeof one,
                                .pid = 1,
                                .tid = tid,
                                .message_size = sizeof one,
                                .time = SWEPT_AT,
                                .since = since};
    g_byte_array_append(output, (const void *)&swept, sizeof swept);
    g_byte_array_append(output, (const void *)&one, sizeof one);
}

/* "TID@TIME:LENGTH " for each record. */
static const char *take_all(struct sweeps *sweeps, uint64_t horizon)
{
    const char *text = "";
    for (struct sample_record *record; (record = sweeps_take(sweeps, horizon)); g_free(record)) {
        assert_int_equal(record->event, TOPIC);
        const struct one_sum *one = (const void *)(record + 1);
        text = format("%s%d@%lu:%lu ", text, record->head.tid, record->head.time, one->sum.time);
    }
    return text;
}

TEST(only_what_was_true_before_the_cut_is_dated_back)
{
    struct sweeps *sweeps = test_keep(sweeps_new(), (GDestroyNotify)sweeps_free);
    g_autoptr(GByteArray) output = g_byte_array_new();
    write_sum(output, 1, MESSAGE_SUMS, 30, CUT + 10);
    write_sum(output, 1, MESSAGE_ONGOING, 50, 0);
    write_sum(output, 2, MESSAGE_SUMS, 30, CUT - 10);
    write_sum(output, 2, MESSAGE_ONGOING, 500, 0);
    sweeps_add(sweeps, output, TOPIC, CUT);
    assert_string_equal(take_all(sweeps, CUT), "2@999:30 2@999:399 ");
    assert_string_equal(take_all(sweeps, FOREVER), "1@1100:30 1@1100:50 ");
    sweeps_add(sweeps, output, TOPIC, FOREVER);
    assert_string_equal(take_all(sweeps, SWEPT_AT), "");
}

TEST(output_that_breaks_off_gives_its_whole_messages)
{
    struct sweeps *sweeps = test_keep(sweeps_new(), (GDestroyNotify)sweeps_free);
    g_autoptr(GByteArray) output = g_byte_array_new();
    write_sum(output, 1, MESSAGE_SUMS, 30, 0);
    write_sum(output, 2, MESSAGE_SUMS, 30, 0);
    g_byte_array_set_size(output, output->len - 8);
    sweeps_add(sweeps, output, TOPIC, FOREVER);
    assert_string_equal(take_all(sweeps, FOREVER), "1@1100:30 ");
}
