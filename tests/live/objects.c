/* What system calls work on, as the kernel's programs find it. */
#include "tests/support/reports.h"

enum { LATENCY = 2 };

static const char *folder(void)
{
    return g_strchomp(must_run("cd $SCRATCH && pwd -P"));
}

/* What the scene says of itself is in the file `told`. */
static const char *watch(const char *scene, const char *options)
{
    needs_timing();
    return must_run("cd $SCRATCH && $VIEWER --syscalls %s -- sh -c 'exec %s %s 2>told'", options,
                    built("workloads/objects"), scene);
}

static struct json_object *report_on(const char *scene)
{
    return parse_report(watch(scene, "--format json -s id,object,error"));
}

static double figure(struct json_object *report, const char *name, const char *call,
                     const char *object)
{
    return sum_in(report, LATENCY, name, format("syscall=%s;object=%s", call, object));
}

static void check_files(struct json_object *report)
{
    const char *one = format("%s/one", folder()), *two = format("%s/two", folder());
    assert_near(figure(report, "samples", "write", one), 300, 0);
    assert_near(figure(report, "bytes", "write", one), 3000, 0);
    assert_near(figure(report, "bytes", "write", two), 3300, 0);
    assert_near(figure(report, "errors", "write", two), 0, 0);
    assert_near(figure(report, "errors", "read", two), 100, 0);
    assert_near(figure(report, "samples", "close", two), 100, 0);
    assert_near(figure(report, "samples", "openat", two), 100, 0);
    assert_near(sum_in(report, LATENCY, "samples", format("error=EBADF;object=%s", one)), 100, 0);
    assert_near(
        sum_in(report, LATENCY, "errors", format("error=ENOENT;object=%s/missing", folder())), 9,
        0);
    assert_near(figure(report, "bytes", "write", format("%s/before", folder())), 10, 0);
    assert_near(figure(report, "bytes", "write", format("%s/after", folder())), 14, 0);
    assert_near(figure(report, "bytes", "write", format("%s/a\\x1b[2Jb\\x0a", folder())), 13, 0);
    assert_near(figure(report, "bytes", "write", "[eventfd]"), 8, 0);
    assert_contains(json_text(report), "pipe:[");
    assert_int_equal(json_object_array_length(member_at(report, "/events")), 3);
}

TEST(files_keep_their_names_when_descriptors_are_reused_or_they_are_renamed)
{
    check_files(report_on("files"));
}

TEST(a_snapshot_keeps_objects_bytes_and_errors)
{
    watch("files", "-o calls.pb.gz");
    check_files(report_of("$VIEWER -i $SCRATCH/calls.pb.gz --format json -s id,object,error"));
}

TEST(a_socket_goes_by_its_peer_and_not_by_a_clients_port)
{
    struct json_object *report = report_on("sockets");
    char *rest;
    long tcp = strtol(read_file(scratch("told")), &rest, 10), udp = strtol(rest, NULL, 10);
    const char *server = format("127.0.0.1:%ld", tcp), *client = format("127.0.0.1 to :%ld", tcp);
    assert_near(figure(report, "samples", "connect", server), 5, 0);
    assert_near(figure(report, "bytes", "read", server), 500, 0);
    assert_near(figure(report, "bytes", "read", client), 15, 0);
    assert_near(figure(report, "samples", "accept", format("listen %s", server)), 5, 0);
    /* A client that is preempted on its way from writing to reading waits less in the call. */
    require(figure(report, "weight", "read", server) > 0);
    assert_near(figure(report, "samples", "connect", "unix:door"), 5, 0);
    assert_near(figure(report, "bytes", "read", "unix:door"), 515, 0);
    assert_near(figure(report, "bytes", "sendto", format("udp 127.0.0.1:%ld", udp)), 23, 0);
}

TEST(a_path_is_whole_across_mounts_and_starts_at_the_processs_root)
{
    if (run("unshare -m true").status)
        test_skip("mount namespaces are not allowed");
    struct json_object *report = report_on("container");
    assert_near(figure(report, "bytes", "write", "/data/logs/today"), 29, 0);
    assert_near(figure(report, "samples", "openat", "/data/logs/today"), 1, 0);
}

TEST(a_lock_goes_by_its_variable_or_else_by_its_address_in_its_process)
{
    struct json_object *report = report_on("locks");
    assert_near(figure(report, "samples", "futex", "in_bss"), 6, 0);
    assert_near(figure(report, "samples", "futex", "in_data+0x40"), 10, 0);
    assert_near(figure(report, "samples", "futex", read_file(scratch("told"))), 7, 0);
}
