#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/capture/event_list.h"
#include "engine/capture/merge.h"
#include "tests/support/process.h"

enum { PAGES = 50 };

struct tally {
    struct event_list *list;
    uint64_t samples[2][2], periods[2]; /* by event and CPU; by event */
};

static size_t open_files(void)
{
    g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);
    size_t count = 0;
    while (g_dir_read_name(fds))
        count++;
    return count;
}

static bool count_sample(void *context, size_t set G_GNUC_UNUSED,
                         const struct perf_event_header *raw, int cpu)
{
    static uint64_t room[RECORD_MAX_SIZE / 8];
    struct tally *tally = context;
    struct sample_record *sample = (void *)room;
    assert_int_equal(decoder_decode(&tally->list->decoder, raw, cpu, &sample->head),
                     DECODED_RECORD);
    assert_int_equal(sample->head.tid, gettid());
    tally->samples[sample->event][cpu]++;
    tally->periods[sample->event] += sample->period;
    return false;
}

__attribute__((no_sanitize("address", "thread"))) static void fault_on(unsigned cpu)
{
    cpu_set_t before, only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_getaffinity(0, sizeof before, &before);
    sched_setaffinity(0, sizeof only, &only);
    size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    munmap((void *)memory, PAGES * page);
    sched_setaffinity(0, sizeof before, &before);
}

/* Two events with different CPUs and layouts, on this thread and on one that does not exist. */
static struct event_list *open_two_events(void)
{
    struct error error;
    g_autoptr(CpuMap) both = cpu_map_parse("0-1", &error), second = cpu_map_parse("1", &error);
    g_autoptr(ThreadMap) threads = thread_map_new((int32_t[]){INT32_MAX, gettid()}, 2);
    struct event_list *list = event_list_new(both);
    struct perf_event_attr attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    attr.exclude_kernel = 1;
    attr.sample_period = 1;
    event_list_add(list, "on both", &attr, 0, both, threads);
    attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    event_list_add(list, "on the second", &attr, 1, second, threads);
    check(event_list_map(list, 1 << 17, &error) && event_list_open(list, &error), "%s",
          error.message);
    return list;
}

TEST(events_share_rings_and_count_only_on_their_cpus_while_enabled)
{
    needs_sampling();
    needs_two_cpus();
    struct tally tally = {.list = test_keep(open_two_events(), (GDestroyNotify)event_list_free)};
    assert_int_equal(event_open_count(event_list_at(tally.list, 0)), 2);
    assert_int_equal(event_open_count(event_list_at(tally.list, 1)), 1);
    fault_on(0);
    event_list_enable(tally.list);
    fault_on(0);
    fault_on(1);
    event_list_disable(tally.list);
    fault_on(1);
    merge_rings((struct ring_set[]){event_list_rings(tally.list)}, 1, clock_now(),
                &(struct merge_visitor){count_sample, .context = &tally});
    /* A few more faults can come from the test's own code. */
    assert_in_range(tally.samples[0][0], PAGES, PAGES * 2 - 1);
    assert_in_range(tally.samples[0][1], PAGES, PAGES * 2 - 1);
    assert_int_equal(tally.samples[1][0], 0);
    assert_int_equal(tally.samples[1][1], tally.samples[0][1]);
    assert_int_equal(tally.periods[1], tally.samples[1][1]);
}

TEST(close_and_unmap_can_be_repeated_and_free_does_both)
{
    needs_sampling();
    needs_two_cpus();
    size_t before = open_files();
    struct event_list *list = open_two_events();
    assert_int_equal(open_files(), before + 5);
    for (int twice = 0; twice < 2; twice++) {
        event_list_close(list);
        event_list_unmap(list);
        assert_int_equal(open_files(), before);
    }
    event_list_free(list);
    event_list_free(open_two_events());
    assert_int_equal(open_files(), before);
}
