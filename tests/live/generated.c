/* Code that is made while the program runs: JIT compilers and BPF. */
#include <unistd.h>

#include "tests/support/fixtures.h"

static void expect_thirds(const char *file)
{
    needs_sampling();
    build_fixture("jit", "gcc", "jit.c", "");
    struct json_object *report =
        report_of(PROFILE "-- $SCRATCH/jit %s 330 first 'the second' third", file);
    assert_near(share_of(report, "symbol=first", "dso=[jit]"), 33.3, 3);
    assert_near(share_of(report, "symbol=the second", "dso=[jit]"), 33.3, 3);
    assert_near(share_of(report, "symbol=third", "dso=[jit]"), 33.3, 3);
}

TEST(samples_keep_the_name_that_a_reused_address_had_in_a_perf_map)
{
    expect_thirds("map");
}

TEST(samples_keep_the_name_that_a_reused_address_had_in_a_jitdump)
{
    expect_thirds("$SCRATCH");
}

TEST(runtimes_of_another_user_in_two_containers_are_told_apart)
{
    needs_root();
    build_fixture("jit", "gcc", "jit.c", "");
    static const char contained[] =
        "unshare -mpf --kill-child sh -c 'exec 3<$SCRATCH/jit; mount -t tmpfs tmpfs /tmp; exec "
        "$UNPRIVILEGED /proc/self/fd/3 map 60000 %s'";
    int left = start_ready("%s", format(contained, "left")),
        right = start_ready("%s", format(contained, "right"));
    struct json_object *report = report_with(
        800, "", 200, format(PROFILE "-p \"$(pgrep -P %d,%d)\" -s pid,sym", left, right));
    expect_hot(report, "symbol=*t");
    assert_near(share_of(report, format("pid=%s", g_strchomp(must_run("pgrep -P %d", left))),
                         "symbol=left"),
                100, 0);
    assert_near(share_of(report, format("pid=%s", g_strchomp(must_run("pgrep -P %d", right))),
                         "symbol=right"),
                100, 0);
}

TEST(a_map_that_is_stale_or_someone_elses_is_not_believed)
{
    needs_root();
    build_fixture("jit", "gcc", "jit.c", "");
    int pid = start_ready("$SCRATCH/jit map 60000 named");
    const char *map = format("/tmp/perf-%d.map", pid), *watch = format(PROFILE "-p %d", pid);
    test_keep((void *)map, (GDestroyNotify)(void (*)(void))unlink);
    assert_contains(must_run("$VIEWER -p %d --duration 0.3 --annotate named", pid),
                    "# named in [jit]");
    must_run("touch -d yesterday %s", map);
    watch_hot(watch, "dso=[jit];symbol=[unknown]");
    must_run("touch %s; chown 64123 %s", map, map);
    watch_hot(watch, "dso=[jit];symbol=[unknown]");
    must_run("rm %s; mkfifo %s", map, map);
    watch_hot(watch, "dso=[jit];symbol=[unknown]");
}

TEST(node_is_named_both_ways_and_otherwise_gets_the_flag)
{
    needs_sampling();
    needs_program("node");
    static const char node[] =
        "cp tests/fixtures/spin.js $SCRATCH; cd $SCRATCH;" PROFILE "--native -K --dsos [jit] -- "
        "sh -c 'echo $$ >pid; exec node %s spin.js 300'; "
        "rm -f /tmp/perf-$(cat pid).map";
    expect_hot(report_of(node, "--perf-basic-prof"), "symbol=*grindNumbers*");
    expect_hot(report_of(node, "--perf-prof"), "symbol=*grindNumbers*");
    assert_contains(must_run(node, ""), "--perf-basic-prof");
}

TEST(java_gets_the_command_and_earlier_samples_are_named_once_it_is_run)
{
    needs_sampling();
    needs_program("jcmd");
    int pid = start_ready("java -XX:CompileCommand=dontinline,Spin::* tests/fixtures/Spin.java");
    test_keep(format("/tmp/perf-%d.map", pid), (GDestroyNotify)(void (*)(void))unlink);
    assert_contains(must_run("$VIEWER --native -p %d --duration 0.3", pid),
                    "jcmd PID Compiler.perfmap");
    expect_hot(report_of(PROFILE
                         "--native "
                         "-p %d --dsos [jit] -- sh -c 'sleep 0.3; jcmd %d Compiler.perfmap'",
                         pid, pid),
               "symbol=*Spin.grindNumbers*");
}

TEST(a_bpf_program_that_comes_and_goes_during_the_run_is_named)
{
    needs_root();
    build_fixture("bpf", "gcc", "bpf.c", "");
    if (run("$SCRATCH/bpf && grep -qx [12] /proc/sys/net/core/bpf_jit_enable").status != 0)
        test_skip("this kernel does not compile BPF");
    expect_hot(report_of(PROFILE "-- $SCRATCH/bpf"), "dso=[bpf];symbol=bpf_prog_*_squares");
}
