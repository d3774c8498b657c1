/* Many hosts on one screen. Each plays the stream of a made-up machine with 16 busy CPUs. */
#include "tests/support/hosts.h"

#include <unistd.h>

#include "engine/host/proc.h"
#include "tests/support/machine.h"
#include "tests/support/stage.h"

enum { SECONDS = 60, DEPTH = 12 };

static size_t record(const char *name, uint64_t seconds, bool has_stacks)
{
    const struct machine_plan plan = {.cpus = 16,
                                      .threads = 500,
                                      .functions = 2000,
                                      .seconds = seconds,
                                      .samples_a_second = 16000,
                                      .births_a_second = 1};
    return stream_record(name, machine_with_stacks(plan, has_stacks ? DEPTH : 0), has_stacks);
}

TEST(one_link)
{
    for (int has_stacks = 0; has_stacks <= 1; has_stacks++) {
        size_t second_half =
            record("long", 2UL * SECONDS, has_stacks) - record("short", SECONDS, has_stacks);
        printf("figure: %s: %f\n", has_stacks ? "stacks" : "flat",
               (double)second_half / SECONDS / 1000);
    }
}

static void watch(int count, bool has_stacks)
{
    record("stream", SECONDS + 10, has_stacks);
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        require(symlink("stream", scratch(format("host%d", i))) == 0);
        g_string_append_printf(list, "host%d,", i);
    }
    uint64_t before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    struct stage *stage = stage_new_over(played_hosts(list->str), 160, 50);
    stage_await(stage, SECONDS * SECOND);
    assert_lacks(stage_text(stage), "missing");
    printf("figure: cpu: %f\n",
           100 * clock_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID) - before) / SECONDS);
    uint64_t slowest = 0;
    for (const char *key = "j2j41M=j\0331"; *key; key++) {
        uint64_t began = clock_now();
        stage_key(stage, *key);
        slowest = MAX(slowest, clock_now() - began);
    }
    printf("figure: key: %f\n", clock_seconds(slowest) * 1000);
    printf("figure: memory: %f\n", (double)proc_status_field(getpid(), "VmHWM") / 1024);
}

TEST(ten_flat)
{
    watch(10, false);
}

TEST(hundred_flat)
{
    watch(100, false);
}

TEST(hundred_with_stacks)
{
    watch(100, true);
}
