#include "tests/support/reports.h"

#define RENAME "-e syscalls:sys_enter_openat,syscalls:sys_enter_renameat2 "
#define MOVE "-- sh -c 'cd $SCRATCH; : >first; : >first; mv first second'"

static void needs_tracepoints(void)
{
    needs_root();
    if (!*must_run("$VIEWER --list syscalls:sys_enter_renameat2"))
        test_skip("needs the kernel's tracepoints for system calls");
}

/* `viewer` is the command that runs it. */
static void expect_paths(const char *viewer)
{
    struct json_object *report =
        report_of("%s --format json -g " RENAME "-s filename,oldname,newname " MOVE, viewer);
    assert_near(sum_in(report, 0, "samples", "filename=first"), 2, 0);
    require(sum_in(report, 1, "samples", "oldname=first;newname=second") >= 1);
    const char *script = must_run("%s --format script " RENAME MOVE, viewer);
    assert_contains(script, " filename=first flags=");
    assert_lacks(script, "__filename_val");
    must_run("%s --record $SCRATCH/paths.data " RENAME MOVE, viewer);
    report = report_of("$VIEWER -i $SCRATCH/paths.data --format json -s filename");
    assert_near(sum_in(report, 0, "samples", "filename=first"), 2, 0);
}

TEST(paths_are_text_in_keys_scripts_and_recordings)
{
    needs_tracepoints();
    needs_timing();
    expect_paths("$VIEWER");
}

TEST(paths_are_read_with_bpf_where_the_kernel_describes_none)
{
    needs_tracepoints();
    needs_timing();
    scratch_file("older", "set -e; mountpoint -q /sys/kernel/tracing ||\n"
                          "  mount -t tracefs tracefs /sys/kernel/tracing\n"
                          "for call in openat renameat2; do\n"
                          "  format=/sys/kernel/tracing/events/syscalls/sys_enter_$call/format\n"
                          "  grep -v field:__data_loc $format >$SCRATCH/$call\n"
                          "  mount --bind $SCRATCH/$call $format\n"
                          "done; exec $VIEWER \"$@\"\n");
    expect_paths("unshare -m sh $SCRATCH/older");
}
