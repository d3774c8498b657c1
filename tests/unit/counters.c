#include <unistd.h>

#include "engine/capture/counters.h"
#include "engine/model/batch.h"
#include "tests/support/testing.h"

/* A pipe stands in for the counter's descriptor. */
static bool is_multiplexed(uint64_t running)
{
    struct error error;
    g_autoptr(CpuMap) cpus = cpu_map_parse("0", &error);
    g_autoptr(ThreadMap) threads = thread_map_new_dummy();
    g_autoptr(GByteArray) notes = g_byte_array_new();
    struct capture capture = {.target.cpu_wide = true,
                              .list =
                                  test_keep(event_list_new(cpus), (GDestroyNotify)event_list_free)};
    struct perf_event_attr attr = {.sample_period = 1000,
                                   .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING};
    int ends[2];
    require(pipe(ends) == 0 && write(ends[1], (uint64_t[]){1, SECOND, running}, 24) == 24 &&
            close(ends[1]) == 0);
    g_array_append_val(event_list_add(capture.list, "cycles", &attr, 0, cpus, threads)->fds[0],
                       ends[0]);
    return counters_note_multiplexing(&capture, notes) &&
           memmem(notes->data, notes->len, "only 40%", 8);
}

TEST(an_event_that_takes_turns_is_noticed)
{
    require(is_multiplexed(SECOND / 5 * 2));
    require(!is_multiplexed(SECOND));
}
