/* The engine on made-up machines that are large, or up for long. */
#include <stdio.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "tests/support/machine.h"
#include "tests/support/stage.h"
#include "tests/support/testing.h"

/* CPU time of the whole process: making the records up and drawing a screen are in it. */
static double seconds_for(struct machine_plan plan)
{
    uint64_t before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    struct stage *stage = stage_new(machine_new(plan), "", 200, 60, "C.UTF-8");
    require(stage->screen.snapshot->row_count);
    return clock_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID) - before);
}

/* As for a report: one query at the end, and no history. */
static double seconds_to_report(struct machine_plan plan, struct query query)
{
    uint64_t before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    query.span = query.end = FOREVER;
    struct engine *engine = engine_start(
        &machine_new(plan)->source,
        &(struct engine_settings){SECOND, FOREVER, .first_query = &query, .is_only_query = true},
        &(struct error){0});
    client_ask(engine_main_client(engine), &query);
    snapshot_free(client_answer(engine_main_client(engine), FOREVER));
    engine_free(engine);
    return clock_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID) - before);
}

TEST(throughput)
{
    struct machine_plan plan = {256, 50000, 2000, .seconds = 60, .samples_a_second = 256000};
    double millions = (double)(plan.seconds * plan.samples_a_second) / 1e6;
    struct query by_symbol = {.keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1},
                 by_task = {.keys = {&fixed_keys[KEY_CPU], &fixed_keys[KEY_TID]}, .key_count = 2},
                 by_all = {
                     .keys = {&fixed_keys[KEY_CPU], &fixed_keys[KEY_TID], &fixed_keys[KEY_DSO]},
                     .key_count = 3};
    printf("figure: a report by symbol: %f\n", millions / seconds_to_report(plan, by_symbol));
    printf("figure: a report by CPU and thread: %f\n", millions / seconds_to_report(plan, by_task));
    printf("figure: by CPU, thread and library: %f\n", millions / seconds_to_report(plan, by_all));
    printf("figure: with history and screen: %f\n", millions / seconds_for(plan));
}

static void compare(const char *label, struct machine_plan small, struct machine_plan large)
{
    double base = seconds_for(small);
    printf("figure: ten times the %s: %f\n", label, seconds_for(large) / base);
}

TEST(growth_with_cpus)
{
    compare("CPUs", (struct machine_plan){25, 5000, 2000, 0, 30, 25000, 0},
            (struct machine_plan){250, 5000, 2000, 0, 30, 250000, 0});
}

TEST(growth_with_threads)
{
    compare("threads", (struct machine_plan){64, 5000, 2000, 0, 10, 64000, 0},
            (struct machine_plan){64, 50000, 2000, 0, 10, 64000, 0});
}

TEST(growth_with_mappings)
{
    compare("mappings", (struct machine_plan){64, 50, 1, 5000, 10, 64000, 0},
            (struct machine_plan){64, 50, 1, 50000, 10, 64000, 0});
}

static void stay_up(uint64_t days)
{
    seconds_for((struct machine_plan){4, 100, 500, 0, days * 24 * 3600, 40, .births_a_second = 1});
    printf("figure: memory: %f\n", (double)proc_status_field(getpid(), "VmHWM") / 1024);
}

TEST(uptime_of_three_days)
{
    stay_up(3);
}

TEST(uptime_of_a_week)
{
    stay_up(7);
}
