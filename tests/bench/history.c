/* An hour of a busy 16-CPU machine in the default history, and steps through it. */
#include <stdio.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "tests/support/machine.h"
#include "tests/support/stage.h"
#include "tests/support/testing.h"

static void time_steps(struct stage *stage, const char *label, int key)
{
    uint64_t slowest = 0;
    for (int i = 0; i < 100; i++) {
        uint64_t began = clock_now();
        stage_key(stage, key);
        slowest = MAX(slowest, clock_now() - began);
    }
    printf("figure: %s: %f\n", label, clock_seconds(slowest) * 1000);
}

TEST(an_hour)
{
    struct stage *stage =
        stage_new(machine_new((struct machine_plan){16, 400, 20000, .seconds = 3600,
                                                    .samples_a_second = 16000}),
                  "", 200, 60, "C.UTF-8");
    printf("figure: memory: %f\n", (double)proc_status_field(getpid(), "VmHWM") / 1024);
    time_steps(stage, "slowest of 100 steps", '[');
    stage_type(stage, " )))))))))");
    assert_int_equal(stage->screen.snapshot->totals->samples, 3600 * 16000);
    time_steps(stage, "slowest step of the whole hour", '[');
}
