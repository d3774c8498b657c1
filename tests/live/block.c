#include "tests/support/reports.h"

#define REQUESTS "$VIEWER -e block:block_rq_issue,block:block_rq_complete "

enum { ISSUES, COMPLETIONS, LATENCY = 4 };
enum { STAT_WRITTEN_SECTORS = 7, STAT_FLUSHES = 16 }; /* columns of /sys/block/NAME/stat */

/* Returns its name. The kernel frees it when the process that holds it ends with the test. */
static const char *make_loop_device(void)
{
    needs_root();
    needs_program("losetup");
    if (!*must_run("$VIEWER --list block:block_rq_issue") || run("losetup -f").status != 0)
        test_skip("needs loop devices, and the kernel's tracepoints for block requests");
    struct child *holder = start("set -e; truncate -s 8M $SCRATCH/disk; "
                                 "device=$(losetup -f --show $SCRATCH/disk); exec 3<$device; "
                                 "losetup -d $device; echo ${device#/dev/} ready; exec sleep 1000");
    char *name = await_output(holder, "ready");
    return format("%.*s", (int)strcspn(name, " "), name);
}

static double stat_of(const char *device, int column)
{
    return g_ascii_strtod(must_run("awk '{print $%d}' /sys/block/%s/stat", column, device), NULL);
}

TEST(a_commands_requests_and_flushes_agree_with_the_devices_own_counts)
{
    const char *device = make_loop_device();
    double flushes = stat_of(device, STAT_FLUSHES), sectors = stat_of(device, STAT_WRITTEN_SECTORS);
    must_run(REQUESTS "-o $SCRATCH/disk.pb.gz -s comm,dev,rwbs,object -- "
                      "dd if=/dev/zero of=/dev/%s bs=8k count=20 oflag=direct,dsync",
             device);
    flushes = stat_of(device, STAT_FLUSHES) - flushes;
    sectors = stat_of(device, STAT_WRITTEN_SECTORS) - sectors;
    struct json_object *report =
        report_of("$VIEWER -i $SCRATCH/disk.pb.gz --format json -s comm,dev,rwbs,object");
    const char *own = format("comm=dd;device=%s;object=%s", device, device);
    assert_near(sum_in(report, LATENCY, "samples", format("%s;rwbs=W*", own)), 20, 0);
    assert_near(sum_in(report, LATENCY, "samples", format("%s;rwbs=FF", own)), flushes, 0);
    assert_near(sum_in(report, LATENCY, "bytes", own), 512 * sectors, 0);
    assert_near(sum_in(report, COMPLETIONS, "samples", own), 20 + flushes, 0);
}

TEST(a_process_gets_none_of_anothers_requests)
{
    const char *device = make_loop_device();
    struct child *viewer =
        start(REQUESTS "--format json -s comm,object -- sh -c 'touch $SCRATCH/on; "
                       "until [ -e $SCRATCH/done ]; do sleep 0.01; done; "
                       "dd if=/dev/zero of=/dev/%s bs=4k count=7 oflag=direct'",
              device);
    PATIENTLY ("the command never starts")
        if (g_file_test(scratch("on"), G_FILE_TEST_EXISTS))
            break;
    must_run("dd if=/dev/zero of=/dev/%s bs=4k count=50 oflag=direct; touch $SCRATCH/done", device);
    struct json_object *report = parse_report(succeeded(finish(viewer)));
    const char *where = format("object=%s", device);
    assert_near(sum_in(report, ISSUES, "samples", where), 7, 0);
    assert_near(sum_in(report, COMPLETIONS, "samples", where), 7, 0);
    assert_near(sum_in(report, LATENCY, "samples", where), 7, 0);
}
