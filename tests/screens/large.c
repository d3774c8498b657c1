/* A machine with 256 CPUs. */
#include "tests/support/machine.h"
#include "tests/support/stage.h"
#include "tests/support/testing.h"

TEST(many_cpus_are_shown_by_node_and_socket)
{
    struct stage *stage = stage_new(
        machine_new((struct machine_plan){256, 5000, 100, .seconds = 2, .samples_a_second = 25600}),
        "", 80, 24, "C.UTF-8");
    stage_type(stage, "N");
    stage_expect(stage, "nodes");
    stage_type(stage, "\r");
    assert_int_equal(stage->screen.snapshot->row_count, 64);
    stage_expect(stage, "cpus-of-a-node");
}
