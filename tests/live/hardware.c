/* Hardware counters, with the kernel's clock standing in for them. */
#include <errno.h>

#include "tests/support/process.h"
#include "tests/support/replay.h"
#include "tests/support/stand_in.h"
#include "tui/table/columns.h"

#define DEVICES "/sys/bus/event_source/devices/"

static const struct snapshot *watch(struct capture_request request)
{
    needs_sampling();
    needs_two_cpus();
    request.duration = request.duration ?: 200 * MILLISECOND;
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
    const struct snapshot *snapshot = watch((struct capture_request){0});
    assert_contains(snapshot->source->events->name, "cycles");
    require(snapshot->source->events->attr.precise_ip == 1 &&
            snapshot->source->events->attr.build_id == snapshot->source->follows_threads);
    require(samples_of(snapshot, "hot_other") > 50);
}

TEST(cycles_with_instructions_give_ipc)
{
    stand_in_kernel(barely_precise);
    const struct snapshot *snapshot =
        watch((struct capture_request){.events = {{"{cycles,instructions}"}, .count = 1}});
    struct columns columns;
    columns_lay_out(&columns, &(struct layout_request){snapshot, .medium = IN_TEXT});
    size_t row = 0;
    while (!g_str_equal(snapshot_name(snapshot, row), "hot_other"))
        row++;
    assert_string_equal(columns.at[1].title, "instructions");
    assert_string_equal(columns.at[3].title, "IPC");
    assert_near(column_number(&columns.at[3], snapshot, row), 1, 0.1);
}

static int silent(struct perf_event_attr *attr, int32_t tid G_GNUC_UNUSED, int cpu G_GNUC_UNUSED)
{
    if (attr->type == PERF_TYPE_HARDWARE) {
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = PERF_COUNT_SW_DUMMY;
    }
    return 0;
}

TEST(a_default_event_that_stays_silent_gives_way_to_the_clock)
{
    stand_in_kernel(silent);
    const struct snapshot *snapshot = watch((struct capture_request){.duration = SECOND});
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
