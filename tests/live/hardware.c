/* Hardware counters, with the kernel's clock standing in for them. */
#include <errno.h>

#include "engine/formats/input.h"
#include "engine/formats/pprof.h"
#include "engine/formats/recorder.h"
#include "tests/support/process.h"
#include "tests/support/replay.h"
#include "tests/support/stand_in.h"
#include "tui/table/columns.h"

#define DEVICES "/sys/bus/event_source/devices/"

static const struct snapshot *watch(struct capture_request request)
{
    needs_sampling();
    needs_two_cpus();
    request.duration = request.duration ?: 400 * MILLISECOND;
    return capture_here(request, start_ready("$WORKLOAD split"));
}

static int count_as_clock(struct perf_event_attr *attr)
{
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    return 0;
}

static int barely_precise(struct perf_event_attr *attr, int32_t tid G_GNUC_UNUSED,
                          int cpu G_GNUC_UNUSED)
{
    return attr->type != PERF_TYPE_HARDWARE ? 0
           : attr->precise_ip == 3          ? EOPNOTSUPP
           : attr->precise_ip == 2          ? EINVAL
                                            : count_as_clock(attr);
}

TEST(precision_steps_down_no_further_than_it_must)
{
    stand_in_kernel(barely_precise);
    const struct snapshot *snapshot = watch((struct capture_request){.duration = 2 * SECOND});
    assert_contains(snapshot->source->events->name, "cycles");
    require(snapshot->source->events->attr.precise_ip == 1 &&
            snapshot->source->events->attr.build_id == snapshot->source->follows_threads);
    require(samples_of(snapshot, "hot_other") > 50);
}

TEST(cycles_with_instructions_give_ipc)
{
    stand_in_kernel(barely_precise);
    const struct snapshot *snapshot = watch((struct capture_request){
        .events = {{"{cycles,instructions}"}, .count = 1}, .duration = SECOND});
    struct columns columns;
    columns_lay_out(&columns, &(struct layout_request){snapshot, .medium = IN_TEXT});
    size_t row = 0;
    while (!g_str_equal(snapshot_name(snapshot, row), "hot_other"))
        row++;
    assert_string_equal(columns.at[1].title, "instructions");
    assert_string_equal(columns.at[3].title, "IPC");
    assert_near(column_number(&columns.at[3], snapshot, row), 1, 0.1);
}

TEST(a_default_event_that_stays_silent_gives_way_to_the_clock)
{
    stand_in_silent_counters();
    const struct snapshot *snapshot = watch((struct capture_request){.duration = 3 * SECOND});
    assert_string_equal(snapshot->source->events->name, "cpu-clock");
    assert_contains(notes_of(snapshot), "gives no samples");
    require(samples_of(snapshot, "hot_other") > 200);
}

static int hybrid(struct perf_event_attr *attr, int32_t tid G_GNUC_UNUSED, int cpu)
{
    return attr->type != PERF_TYPE_HARDWARE       ? 0
           : attr->config >> 32 != (cpu ? 10 : 4) ? ENOENT
                                                  : count_as_clock(attr);
}

TEST(each_kind_of_core_is_sampled_by_its_own_pmu)
{
    stand_in_file(DEVICES "cpu_core/type", "4\n");
    stand_in_file(DEVICES "cpu_core/cpus", "0\n");
    stand_in_file(DEVICES "cpu_atom/type", "10\n");
    stand_in_file(DEVICES "cpu_atom/cpus", "1\n");
    stand_in_kernel(hybrid);
    const struct snapshot *snapshot = watch((struct capture_request){0});
    assert_int_equal(snapshot->source->event_count, 1);
    assert_string_equal(snapshot->source->events->name, "cycles");
    require(samples_of(snapshot, "hot_seventy") > 5 && samples_of(snapshot, "hot_other") > 5);
}

static int before_linux_6(struct perf_event_attr *attr, int32_t tid, int cpu)
{
    return attr->read_format & PERF_FORMAT_LOST ? EINVAL : barely_precise(attr, tid, cpu);
}

TEST(a_bit_that_an_old_kernel_refuses_costs_no_precision)
{
    stand_in_kernel(before_linux_6);
    const struct perf_event_attr *attr = &watch((struct capture_request){0})->source->events->attr;
    require(attr->type == PERF_TYPE_HARDWARE && attr->precise_ip == 1);
    require(!(attr->read_format & PERF_FORMAT_LOST));
}

enum { LITTLE_TYPE = 108, BIG_TYPE = 109, ARM_CYCLES = 0x11, ARM_INSTRUCTIONS = 0x08 };

static int big_little(struct perf_event_attr *attr, int32_t tid G_GNUC_UNUSED, int cpu)
{
    if (attr->type == PERF_TYPE_SOFTWARE)
        return 0;
    bool is_known = attr->config == ARM_CYCLES || attr->config == ARM_INSTRUCTIONS;
    return is_known && attr->type == (cpu ? BIG_TYPE : LITTLE_TYPE) ? count_as_clock(attr) : ENOENT;
}

static void stand_in_arm_pmu(const char *name, int type, const char *cpus)
{
    stand_in_file(format(DEVICES "%s/type", name), format("%d\n", type));
    stand_in_file(format(DEVICES "%s/cpus", name), cpus);
    stand_in_file(format(DEVICES "%s/format/event", name), "config:0-15\n");
    stand_in_file(format(DEVICES "%s/events/cpu_cycles", name), "event=0x0011\n");
    stand_in_file(format(DEVICES "%s/events/inst_retired", name), "event=0x0008\n");
}

TEST(without_the_extended_type_each_pmu_opens_by_its_own)
{
    stand_in_arm_pmu("armv8_cortex_a53", LITTLE_TYPE, "0\n");
    stand_in_arm_pmu("armv8_cortex_a72", BIG_TYPE, "1\n");
    stand_in_kernel(big_little);
    const struct snapshot *snapshot =
        watch((struct capture_request){.events = {{"{cycles,instructions}"}, .count = 1}});
    const struct event_kind *events = snapshot->source->events;
    assert_int_equal(snapshot->source->event_count, 2);
    require(events[0].role == ROLE_CYCLES && events[1].role == ROLE_INSTRUCTIONS);
    require(samples_of(snapshot, "hot_seventy") > 5 && samples_of(snapshot, "hot_other") > 5);
    require(events[0].tracks_time && snapshot->totals[0].cpu_time > 0);
}

TEST(a_silent_hybrid_cpu_gives_way_to_one_clock)
{
    stand_in_arm_pmu("armv8_cortex_a53", LITTLE_TYPE, "0\n");
    stand_in_arm_pmu("armv8_cortex_a72", BIG_TYPE, "1\n");
    stand_in_silent_counters();
    const struct snapshot *snapshot =
        watch((struct capture_request){.duration = 2 * SECOND, .switches = true});
    assert_string_equal(snapshot->source->events[0].name, "cpu-clock");
    assert_string_equal(snapshot->source->events[1].name, "off-cpu");
    require(samples_of(snapshot, "hot_seventy") > 5 && samples_of(snapshot, "hot_other") > 5);
}

static int count_as_faults(struct perf_event_attr *attr, int32_t tid G_GNUC_UNUSED,
                           int cpu G_GNUC_UNUSED)
{
    count_in_software(attr, PERF_COUNT_SW_PAGE_FAULTS);
    return 0;
}

static int count_as_faults_on_threads(struct perf_event_attr *attr, int32_t tid, int cpu)
{
    return tid == -1 ? EACCES : count_as_faults(attr, tid, cpu);
}

static double seconds_in(const struct snapshot *snapshot)
{
    return clock_seconds(measure_cpu_time(snapshot->totals, snapshot->source->events));
}

static const struct snapshot *reopened(const char *path)
{
    struct error error;
    struct source *source = input_open(&(struct input_request){.path = path}, &error);
    check(source, "%s", error.message);
    struct engine *engine = test_keep(
        engine_start(source, &(struct engine_settings){SECOND, FOREVER, .history = 0}, &error),
        (GDestroyNotify)engine_free);
    return ask_engine(engine, (struct query){.keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1});
}

/* The workload's time is in the kernel, so measuring it needs privileges. */
static void expect_cores_of_part_time_work(void)
{
    needs_root();
    int workload = start_ready("%s 20 60", built("workloads/part_time"));
    clockid_t its_clock;
    require(clock_getcpuclockid(workload, &its_clock) == 0);
    struct error error;
    struct source *source = live_open(
        &(struct capture_request){.target.pids = format("%d", workload), .duration = 2 * SECOND},
        &error);
    check(source, "%s", error.message);
    uint64_t before = clock_read(its_clock);
    struct recorder *recorder = recorder_open(scratch("perf.data"), source, &error);
    check(recorder, "%s", error.message);
    recorder_begin(recorder);
    struct engine_settings settings = {SECOND, FOREVER, .observer = recorder_observer(recorder)};
    struct engine *engine =
        test_keep(engine_start(source, &settings, NULL), (GDestroyNotify)engine_free);
    const struct snapshot *live =
        ask_engine(engine, (struct query){.keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1});
    double used = clock_seconds(clock_read(its_clock) - before);
    assert_string_equal(live->source->events->name, "cycles");
    assert_near(seconds_in(live) / used, 1, 0.3);
    assert_near(clock_seconds(live->tallies[TALLY_ACTIVITY]), seconds_in(live), 0);

    FILE *out = fopen(scratch("snapshot"), "we");
    require(out);
    pprof_write(out, ask_engine(engine, (struct query){.shape = SHAPE_ARCHIVE}));
    require(fclose(out) == 0);
    engine_finish(engine);
    check(recorder_close(recorder, true, &error), "%s", error.message);
    assert_near(seconds_in(reopened(scratch("snapshot"))), seconds_in(live), 0);
    assert_near(seconds_in(reopened(scratch("perf.data"))), seconds_in(live), 0.02);
}

TEST(cores_of_cycles_are_measured_on_cpus_and_kept_in_files)
{
    stand_in_kernel(count_as_faults);
    expect_cores_of_part_time_work();
}

TEST(cores_of_cycles_are_measured_on_threads_and_kept_in_files)
{
    stand_in_kernel(count_as_faults_on_threads);
    expect_cores_of_part_time_work();
}
