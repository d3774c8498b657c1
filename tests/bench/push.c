/* The agent of --push on a made-up machine. */
#include <stdio.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "tests/support/machine.h"
#include "tests/support/receiver.h"

/* Making the records up is in the CPU time; reading rings and unwinding are not. */
static void push_for(uint64_t hours)
{
    enum { CPUS = 64, HERTZ = 19, DEPTH = 12 };
    const struct machine_plan plan = {.cpus = CPUS,
                                      .threads = 2000,
                                      .functions = 2000,
                                      .seconds = hours * 3600,
                                      .samples_a_second = (uint64_t)CPUS * HERTZ,
                                      .births_a_second = 1};
    struct receiver receiver = receiver_start("--discard");
    uint64_t before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    require(receiver_push_replay(&receiver, machine_with_stacks(plan, DEPTH)));
    double used = clock_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID) - before);
    printf("figure: cpu: %f\n", 100 * used / (double)plan.seconds);
    printf("figure: memory: %f\n", (double)proc_status_field(getpid(), "VmHWM") / 1024);
}

TEST(two_hours)
{
    push_for(2);
}

TEST(a_day)
{
    push_for(24);
}
