/* The modes of `perf record`. Those that this machine's perf or kernel may lack are made by hand.
 */
#include <linux/perf_event.h>

#include "engine/base/clock.h"
#include "engine/formats/perf_data.h"
#include "tests/support/fixtures.h"

#define IN_SCRATCH "cd $SCRATCH && export HOME=$SCRATCH && "

/* The samples and the weight of each event that has any, a line each. */
static const char *perfs_totals(void)
{
    return must_run(
        IN_SCRATCH "perf report -i data --stdio --no-group --no-children -g none -n -s dso | awk '"
                   "function put() { if (n) print n, w; n = 0 } /^# Event count/ { put(); w = $NF }"
                   "/^ +[0-9.]+%%/ { n += $2 } END { put() }'");
}

static const char *own_totals(struct json_object *report)
{
    const char *totals = "";
    for (int i = 0; i < (int)json_object_array_length(member_at(report, "/events")); i++)
        if (sum_in(report, i, "samples", "") > 0)
            totals = format("%s%.0f %.0f\n", totals, sum_in(report, i, "samples", ""),
                            sum_in(report, i, "weight", ""));
    return totals;
}

static struct json_object *record_with_perf(const char *options)
{
    needs_root();
    needs_program("perf");
    build_fixture("spin", "gcc", "spin.c", "");
    must_run(IN_SCRATCH "rm -rf data data.old; perf record -q -B -N -o data %s -- ./spin 40",
             options);
    struct json_object *report = report_of(IN_SCRATCH "$VIEWER -i data --format json");
    assert_string_equal(own_totals(report), perfs_totals());
    expect_hot(report, "symbol=hidden_hot");
    return report;
}

TEST(a_recording_without_times_has_perfs_totals_and_no_duration)
{
    struct json_object *report = record_with_perf("--per-thread");
    assert_near(number_at(report, "/duration"), 0, 0);
    assert_lacks(json_text(report), "cores");
}

TEST(a_folder_from_perfs_threads_is_read_whole)
{
    static const char *const ways[] = {"--threads", "--threads -z -g", "--threads=package"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        struct json_object *report = record_with_perf(ways[i]);
        assert_lacks(json_text(report), "another kernel");
        require(number_at(report, "/duration") > 0.01 && number_at(report, "/duration") < 60);
        assert_string_equal(own_totals(report_of("$VIEWER -i $SCRATCH/data/data --format json")),
                            own_totals(report));
    }
    struct outcome outcome = run(IN_SCRATCH "cp data/data alone; $VIEWER -i alone");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "data.0");
}

TEST(members_read_by_their_leader_have_perfs_totals_and_can_be_picked)
{
    struct json_object *report = record_with_perf("-g -e '{cpu-clock,page-faults}:S'");
    struct json_object *picked = report_of("$VIEWER -i $SCRATCH/data -e page-faults --format json");
    require(sum_of(picked, "weight", "") > 0);
    assert_string_equal(own_totals(picked), strchr(own_totals(report), '\n') + 1);
}

/* Files in pipe mode, whose records are whole words. */

#define TASK(pid, tid) ((uint64_t)(tid) << 32 | (uint32_t)(pid))
#define FIELDS                                                                                     \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_PERIOD)
#define KERNEL_CODE UINT64_C(0xffffffff81000000)
#define START (1000 * SECOND)

static GByteArray *new_file(void)
{
    GByteArray *file = test_keep(g_byte_array_new(), (GDestroyNotify)g_byte_array_unref);
    g_byte_array_append(file, (const uint8_t *)PERF_MAGIC, PERF_MAGIC_SIZE);
    return g_byte_array_append(file, (const uint8_t *)&(uint64_t){PIPE_HEADER_SIZE}, 8);
}

static void put(GByteArray *file, uint32_t type, uint16_t misc, const void *body, size_t size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + size)};
    g_byte_array_append(file, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(file, body, (unsigned)size);
}

#define PUT_WORDS(file, type, misc, ...)                                                           \
    put(file, type, misc, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
#define PUT_SAMPLE(file, mode, ...)                                                                \
    PUT_WORDS(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_##mode, __VA_ARGS__)

static void put_event(GByteArray *file, uint64_t id, const char *name, struct perf_event_attr attr)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.size = sizeof attr;
    attr.sample_id_all = 1;
    struct {
        struct perf_event_attr attr;
        uint64_t id;
    } described = {attr, id};
    struct {
        uint64_t what, id;
        char name[32];
    } named = {.what = 2, .id = id};
    g_strlcpy(named.name, name, sizeof named.name);
    put(file, TOOL_ATTR, 0, &described, sizeof described);
    put(file, TOOL_EVENT_UPDATE, 0, &named, sizeof named);
}

static GByteArray *new_clock_file(uint64_t more_fields)
{
    GByteArray *file = new_file();
    put_event(file, 1, "cpu-clock",
              (struct perf_event_attr){.sample_period = MILLISECOND,
                                       .sample_type = FIELDS | more_fields});
    return file;
}

static void put_map(GByteArray *file, int32_t pid, uint64_t start, const char *path)
{
    struct {
        uint64_t task, start, length, offset;
        char path[64];
        uint64_t trailer[3];
    } map = {.task = TASK(pid, pid), .start = start, .length = 0x1000, .trailer = {0, 0, 1}};
    g_strlcpy(map.path, path, sizeof map.path);
    put(file, PERF_RECORD_MMAP, pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, &map,
        sizeof map);
}

static struct json_object *report_on(const GByteArray *file, const char *options)
{
    require(g_file_set_contents(scratch("data"), (const char *)file->data, file->len, NULL));
    return report_of("$VIEWER -i $SCRATCH/data --format json %s", options);
}

TEST(a_duration_spans_the_samples_and_one_sample_has_none)
{
    GByteArray *file = new_clock_file(0);
    PUT_SAMPLE(file, USER, 1, 0x1000, TASK(7, 7), START, MILLISECOND);
    assert_near(number_at(report_on(file, ""), "/duration"), 0, 0);
    PUT_SAMPLE(file, USER, 1, 0x1000, TASK(7, 7), START + MILLISECOND, MILLISECOND);
    assert_near(sum_of(report_on(file, ""), "cores", ""), 1, 0);
    put_event(file = new_clock_file(0), 2, "page-faults",
              (struct perf_event_attr){.config = PERF_COUNT_SW_PAGE_FAULTS,
                                       .sample_period = 1,
                                       .sample_type = FIELDS & ~(uint64_t)PERF_SAMPLE_TIME});
    PUT_SAMPLE(file, USER, 2, 0x1000, TASK(7, 7), 1);
    for (uint64_t i = 0; i < 10; i++)
        PUT_SAMPLE(file, USER, 1, 0x1000, TASK(7, 7), START + i * MILLISECOND, MILLISECOND);
    struct json_object *report = report_on(file, "");
    assert_near(number_at(report, "/duration"), 0.01, 0);
    assert_string_equal(own_totals(report), "10 10000000\n1 1\n");
}

TEST(a_members_count_advances_for_each_thread_apart)
{
    GByteArray *file = new_file();
    struct perf_event_attr attr = {.sample_period = MILLISECOND,
                                   .sample_type = FIELDS | PERF_SAMPLE_READ,
                                   .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
                                                  PERF_FORMAT_TOTAL_TIME_ENABLED,
                                   .inherit = 1};
    put_event(file, 1, "cpu-clock", attr);
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    attr.sample_period = 0;
    put_event(file, 2, "page-faults:u", attr);
    static const uint64_t readings[][3] = {{7, 100, 50}, {8, 100, 60}, {7, 250, 50}, {7, 300, 55}};
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++)
        PUT_SAMPLE(file, USER, 1, 0x1000, TASK(7, readings[i][0]), START + i, 100, 2, 999,
                   readings[i][1], 1, readings[i][2], 2);
    assert_string_equal(own_totals(report_on(file, "")), "4 400\n3 115\n");
    assert_string_equal(own_totals(report_on(file, "-e page-faults")), "3 115\n");
}

TEST(a_deferred_stack_joins_its_own_samples)
{
    enum { DEFERRED_CHAIN = 22 };
    const uint64_t deferred = (uint64_t)-640, kernel = (uint64_t)PERF_CONTEXT_KERNEL;
    GByteArray *file = new_clock_file(PERF_SAMPLE_CALLCHAIN);
    put_map(file, 7, 0x1000, "/no/first");
    put_map(file, 7, 0x2000, "/no/second");
    /* Thread 9 never returns from the kernel. Cookies are unique only within a thread. */
    static const int32_t tids[] = {9, 7, 8, 7};
    for (size_t i = 0; i < G_N_ELEMENTS(tids); i++)
        PUT_SAMPLE(file, KERNEL, 1, KERNEL_CODE, TASK(7, tids[i]), START + i, MILLISECOND, 4,
                   kernel, KERNEL_CODE, deferred, 55);
    PUT_WORDS(file, DEFERRED_CHAIN, 0, 55, 1, 0x2010, TASK(7, 8), START + 5, 1);
    PUT_SAMPLE(file, USER, 1, 0x3000, TASK(7, 8), START + 2 * SECOND, MILLISECOND, 0);
    PUT_WORDS(file, DEFERRED_CHAIN, 0, 55, 1, 0x1010, TASK(7, 7), START + 3 * SECOND, 1);
    struct json_object *report = report_on(file, "-s dso --time 0,1");
    assert_near(number_at(report, "/events/0/samples"), 4, 0);
    assert_near(sum_of(report, "total_percent", "dso=first"), 50, 0);
    assert_near(sum_of(report, "total_percent", "dso=second"), 25, 0);
}

/* A process that ends early, and whose time off the CPU is written when the recording does. */
static GByteArray *new_off_cpu_file(uint64_t more_fields)
{
    GByteArray *file = new_clock_file(0);
    put_event(file, 2, "offcpu-time",
              (struct perf_event_attr){.config = PERF_COUNT_SW_BPF_OUTPUT,
                                       .sample_period = 1,
                                       .sample_type = FIELDS | more_fields});
    put_map(file, 7, 0x1000, "/no/sleeper");
    PUT_SAMPLE(file, USER, 1, 0x1000, TASK(7, 7), START, MILLISECOND);
    PUT_WORDS(file, PERF_RECORD_EXIT, 0, TASK(7, 1), TASK(7, 1), START + 1, TASK(7, 7), START + 1,
              1);
    for (uint64_t i = 1; i <= 5; i++)
        PUT_SAMPLE(file, USER, 1, 0x1000, TASK(5, 5), START + i * SECOND, MILLISECOND);
    return file;
}

static void expect_off_cpu(const GByteArray *file, double weight)
{
    struct json_object *report = report_on(file, "-s dso");
    assert_near(number_at(report, "/duration"), 5.001, 0);
    assert_near(sum_in(report, 1, "weight", "dso=sleeper"), weight, 0);
    assert_contains(must_run("$VIEWER -i $SCRATCH/data -e offcpu-time --format folded | "
                             "awk '{ sum += $NF } END { print sum }'"),
                    format("%.0f\n", weight));
}

TEST(perfs_time_off_the_cpu_keeps_its_code_and_does_not_stretch_the_run)
{
    const uint64_t at_the_end = UINT64_MAX << 32, user = (uint64_t)PERF_CONTEXT_USER;
    GByteArray *file = new_off_cpu_file(PERF_SAMPLE_CALLCHAIN);
    PUT_SAMPLE(file, USER, 2, 0x1010, TASK(7, 7), at_the_end, 4000, 2, user, 0x1010);
    expect_off_cpu(file, 4000);

    /* Newer versions wrap the sample in raw data, with the pid and the tid in either order. */
    file = new_off_cpu_file(PERF_SAMPLE_RAW);
    const uint64_t tasks[] = {TASK(7, 8), TASK(8, 7)}, times[] = {at_the_end, START + SECOND};
    for (size_t i = 0; i < G_N_ELEMENTS(tasks); i++) {
        struct __attribute__((packed)) {
            uint64_t outer[5];
            uint32_t raw_size;
            uint64_t inner[6];
            uint32_t padding;
        } sample = {
            {2, KERNEL_CODE, TASK(5, 5), times[i], 1}, 52, {tasks[i], 3000, 2, user, 0x1010, 0}, 0};
        put(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, &sample, sizeof sample);
    }
    expect_off_cpu(file, 6000);
}

TEST(a_recorded_kernels_modules_are_told_apart)
{
    GByteArray *file = new_clock_file(0);
    put_map(file, -1, KERNEL_CODE + 0x1000, "/lib/modules/0/snd-pcm.ko.zst");
    put_map(file, -1, KERNEL_CODE + 0x2000, "[loop]");
    for (uint64_t i = 0; i < 4; i++)
        PUT_SAMPLE(file, KERNEL, 1, KERNEL_CODE + i * 0x1000, TASK(7, 7), START + i, MILLISECOND);
    report_on(file, "");
    assert_string_equal(must_run("$VIEWER -i $SCRATCH/data -s dso --format csv | tail -n +2 | "
                                 "cut -d, -f3,5 | sort"),
                        "[kernel],2\n[loop],1\n[snd_pcm],1\n");
}

TEST(perfs_closing_total_of_losses_is_not_counted_twice)
{
    GByteArray *file = new_clock_file(0);
    PUT_SAMPLE(file, USER, 1, 0x1000, TASK(7, 7), START, MILLISECOND);
    PUT_WORDS(file, PERF_RECORD_LOST, 0, 1, 30, TASK(7, 7), START + 1, 1);
    PUT_SAMPLE(file, USER, 1, 0x1000, TASK(7, 7), START + 2, MILLISECOND);
    PUT_WORDS(file, PERF_RECORD_LOST_SAMPLES, 0, 42, 0, 0, 1);
    assert_near(number_at(report_on(file, ""), "/lost"), 42, 0);
}
