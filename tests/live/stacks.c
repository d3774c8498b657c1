#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/host/refusal.h"
#include "symbols/machine.h"
#include "tests/support/fixtures.h"
#include "tests/support/folded.h"
#include "tests/support/postgres.h"
#include "tests/support/tmux.h"

#define START "^paths;_start;[^;]*libc[^;]*;[^;]*libc[^;]*;main"

/*
 * Expects `least` percent of the stacks that match `among` to be right. A slow machine can give few
 * samples, and cut the first since unwind tables come late. Only those two lead to a longer run.
 * Attaching leaves out the program's start and end, whose paths are not known.
 */
static void expect_paths(const char *mode, const char *options, const char *right,
                         const char *among, double least)
{
    int pid = start_ready("$SCRATCH/paths %s 60000", mode);
    const char *folded = "";
    EVER_LONGER (milliseconds, 120, "too few stacks match %s in\n%.6000s", right, folded) {
        folded = must_run(FOLDED "%s --duration %dms -p %d", options, milliseconds, pid);
        if (count_matching(folded, among) >= 200) {
            expect_stacks(folded, format("%s|;\\[cut\\]", right), among, least);
            if (share_matching(folded, right, among) >= least)
                break;
        }
    }
    kill(pid, SIGKILL);
}

static void check_known_paths(const char *compiler, const char *options)
{
    static const char *const paths[][2] = {
        {"plain", "(;plain(;left(;tiny(;leaf)?)?|;right(;leaf)?)?)?$"},
        {"sorting", ";sorting(;qsort@plt|(;[^;]*(sort|libc|mem|alloc|free)[^;]*)*(;\\*ABS.*|;"
                    "compare(;leaf)?)?)$"},
        {"clocking",
         "(;clocking(;clock_gettime@plt|;clock_gettime(;[^;]*(clock_gettime|vdso)[^;]*)*)?)?$"},
        {"deep", ";deep((;recurse){300};leaf|(;recurse){0,300})$"},
        {"large", ";large(;leaf)?$"},
        {"realigned", "(;realigned(;leaf)?)?$"},
        {"signalled", ";signalled(;raise;[^;]+;[^;]+;handler(;leaf)?|"
                      "(;[^;]*(raise|sig|kill|restore|getpid)[^;]*)*)$"},
    };
    needs_sampling();
    build_fixture("paths", compiler, "paths.c", options);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        expect_paths(paths[i][0], "-K --call-graph dwarf,64K", format(START "%s", paths[i][1]), "",
                     99.5);
}

TEST(gcc_without_frame_pointers_gives_exact_stacks)
{
    check_known_paths("gcc", "-fomit-frame-pointer");
}

TEST(gcc_with_frame_pointers_gives_exact_stacks)
{
    check_known_paths("gcc", "-fno-omit-frame-pointer");
}

TEST(clang_without_frame_pointers_gives_exact_stacks)
{
    check_known_paths("clang", "-fomit-frame-pointer -fuse-ld=lld");
}

TEST(clang_with_frame_pointers_gives_exact_stacks)
{
    check_known_paths("clang", "-fno-omit-frame-pointer");
}

TEST(debug_frame_and_static_and_gold_and_32_bit_programs_unwind_too)
{
    needs_sampling();
    static const char *const ways[] = {"-g -fno-asynchronous-unwind-tables", "-static",
                                       "-fuse-ld=gold",
                                       OWN_MACHINE == EM_X86_64 ? "-m32" : "-no-pie"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        build_fixture("paths", "gcc", "paths.c", ways[i]);
        expect_paths(
            "plain", "-K",
            "^paths;_start;.*;main(;plain(;left(;tiny)?|;right)?(;leaf|;__x86.get_pc_thunk.*)?)?$",
            "", 99.5);
    }
}

TEST(plain_g_works_without_privileges)
{
    needs_unprivileged_sampling();
    build_fixture("paths", "gcc", "paths.c", "");
    const char *right = START ";plain;(left;tiny|right);leaf";
    /* On a slow machine unwind tables can come too late for the first stacks. */
    PATIENTLY ("stacks are cut in every run") {
        const char *folded = must_run("$UNPRIVILEGED " FOLDED "-g -- $SCRATCH/paths plain 300");
        expect_stacks(folded, format("%s|;\\[cut\\]", right), "leaf", 100);
        if (share_matching(folded, right, "leaf") == 100)
            break;
    }
}

TEST(the_kernels_part_is_joined_on)
{
    needs_root();
    build_fixture("paths", "gcc", "paths.c", "");
    expect_paths("calling", "-U", START ";calling;getppid;.*(syscall|SYSCALL|el0|sysvec|interrupt)",
                 "getppid", 99.5);
}

TEST(frame_pointers_carry_on_where_the_copy_ends_and_otherwise_the_stack_is_cut)
{
    needs_sampling();
    build_fixture("paths", "gcc", "paths.c", "-fno-omit-frame-pointer");
    expect_paths("huge", "-K", "^paths;[^;]*libc.*;main;huge;leaf$", "", 99.5);
    expect_paths("deep", "-K --max-stack 5", "^paths;\\[cut\\](;recurse){4};(leaf|recurse)$", "",
                 99.5);
    build_fixture("paths", "gcc", "paths.c", "-fomit-frame-pointer");
    expect_paths("huge", "-K", "^paths;\\[cut\\];huge;leaf$", "", 99.5);
    assert_contains(must_run("$VIEWER -g -- $SCRATCH/paths huge 100"), "% of stacks are cut");
}

TEST(frame_pointer_mode_skips_no_caller_and_invents_none)
{
    needs_sampling();
    build_fixture("paths", "gcc", "paths.c", "-fno-omit-frame-pointer");
    expect_paths("plain", "-K --call-graph fp",
                 "libc[^;]*;main(;plain(;left(;tiny(;leaf)?)?|;right(;leaf)?)?)?$", "", 99.5);
    expect_paths("sorting", "-K --call-graph fp",
                 "^paths;(\\[cut\\]|.*;sorting)(;[^;]*(sort|libc)[^;]*)+;compare", "compare", 100);
}

TEST(go_and_generated_code_unwind_by_frame_pointers)
{
    needs_sampling();
    needs_program("go");
    needs_program("node");
    must_run("GOCACHE=%s GOFLAGS= go build -ldflags='-s -w' -o $SCRATCH/go tests/fixtures/spin.go",
             built("go-cache"));
    expect_stacks(must_run(FOLDED "-K -- $SCRATCH/go"),
                  "^go;runtime.goexit;runtime.main;main.main;main.\\(\\*mill\\).grind$", "grind$",
                  99.5);
    expect_stacks(must_run("cp tests/fixtures/spin.js $SCRATCH; cd $SCRATCH;" FOLDED
                           "--native -K -- node --perf-prof spin.js 200"),
                  "^[^;]+;_start;.*node::Start.*grindNumbers", "grindNumbers[^;]*$", 99);
}

TEST(inlined_functions_are_frames_and_totals_count_recursion_once)
{
    needs_sampling();
    build_fixture("lined", "gcc", "spin.c", "-g");
    assert_contains(must_run("$VIEWER --format folded -- $SCRATCH/lined 50"),
                    ";main;spin;hidden_hot;inlined_square ");
    build_fixture("paths", "gcc", "paths.c", "");
    struct json_object *report = report_with(
        400, "", 200, format(PROFILE "-gK -p %d", start_ready("$SCRATCH/paths deep 60000")));
    assert_near(sum_of(report, "total_percent", "symbol=recurse"), 100, 0.5);
    assert_near(sum_of(report, "percent", "symbol=recurse"), 0, 2);
    assert_lacks(must_run(PROFILE "-g --no-children -- $SCRATCH/paths deep 20"), "total_percent");
}

TEST(redis_reaches_its_entry_point)
{
    needs_sampling();
    needs_program("redis-server");
    struct child *redis =
        start("cd $SCRATCH; exec redis-server --port 0 --unixsocket socket --save ''");
    await_output(redis, "to accept connections");
    start("redis-benchmark -s $SCRATCH/socket -n 3000000 -P 8 -r 10000 -t set,lpush,zadd -l");
    expect_whole_stacks(format("-p %d", redis->pid),
                        "^[^;]+;(_start|_*clone3?|thread_start|[^;]*\\+0x\\w+;__libc_start_main);",
                        "");
}

TEST(postgres_reaches_its_entry_point)
{
    needs_unprivileged_sampling();
    struct postgres postgres = postgres_start();
    const char *pgbench = format("%s/pgbench -h $SCRATCH -U test postgres", postgres.bin);
    const char *folded = must_run("%s -i; " FOLDED "-p %d -- %s -c 2 -t 3000; kill -QUIT %d",
                                  pgbench, postgres.pid, pgbench, postgres.pid);
    /* A backend that is freeing its memory has no user stack any more. */
    expect_stacks(folded, "^[^;]+;(_start|[^;]*\\+0x\\w+;__libc_start_main);",
                  "^(?!.*_exit_group;)", 99);
}

struct naps {
    const char *output;
    double working, long_nap, short_nap; /* seconds, by the program's own clock */
};

static struct naps watch_naps(const char *viewer)
{
    build_fixture("paths", "gcc", "paths.c", "");
    struct outcome outcome = run("%s --off-cpu -- $SCRATCH/paths napping 1500", viewer);
    struct naps naps = {.output = succeeded(outcome)};
    char *at = strstr(outcome.err, "seconds: ");
    require(at);
    naps.working = strtod(at + strlen("seconds: "), &at);
    naps.long_nap = strtod(at, &at);
    naps.short_nap = strtod(at, &at);
    return naps;
}

TEST_BOTH_WAYS(known_sleeps_come_out_for_each_thread)
{
    struct naps naps = watch_naps(format("%s " PROFILE "-s tid", as));
    struct json_object *report = parse_report(naps.output);
    assert_string_equal(json_object_get_string(member_at(report, "/events/1/name")), "off-cpu");
    double working = 100 * naps.working / (naps.working + naps.long_nap + naps.short_nap);
    assert_near(sum_in(report, 1, "running_percent", "comm=paths") +
                    sum_in(report, 1, "preempted_percent", "comm=paths"),
                working, 3);
    assert_near(sum_in(report, 1, "blocked_percent", "comm=paths"), 100 - working, 3);
    assert_int_equal(strstr(json_text(report), "but not the stacks") != NULL,
                     *as && paranoid_level() > 1);
}

TEST(known_sleeps_come_out_for_each_stack)
{
    needs_root();
    struct naps naps = watch_naps(FOLDED);
    double long_nap = 100 * naps.long_nap / (naps.long_nap + naps.short_nap);
    expect_stacks(naps.output, "long_nap;.*sleep.*;(hrtimer_nanosleep|_*schedule)", "long_nap", 99);
    assert_near(share_matching(naps.output, "main;napping;long_nap;", "^paths;.*sleep|no stack"),
                long_nap, 3);
    assert_near(share_matching(naps.output, "main;napping;short_nap;", "^paths;.*sleep|no stack"),
                100 - long_nap, 3);
}

TEST_BOTH_WAYS(a_thread_that_never_wakes_is_blocked_throughout)
{
    build_fixture("paths", "gcc", "paths.c", "");
    int pid = start_ready("%s $SCRATCH/paths napping 60000", as);
    PATIENTLY ("the sleeper does not sleep")
        if (run("grep -q '(sleeper) S' /proc/%d/task/*/stat", pid).status == 0)
            break;
    assert_near(sum_in(report_of("%s " PROFILE "--off-cpu -s tid --duration 0.3 -p %d", as, pid), 1,
                       "weight", "comm=sleeper"),
                3e8, 0);
    if (!geteuid() && !*as)
        expect_stacks(must_run(FOLDED "--off-cpu --duration 0.3 -p %d", pid),
                      ";start_thread;sleeper;sleep_forever;pause(;.*_sys_.*)?$", "^sleeper", 100);
}

struct scheduled {
    double ran, waited;
};

/* From a copy of a thread's schedstat. */
static struct scheduled read_scheduled(const char *name)
{
    char *rest;
    double ran = strtod(read_file(scratch(name)), &rest);
    return (struct scheduled){.ran = ran, .waited = strtod(rest, NULL)};
}

TEST(threads_that_share_a_cpu_are_preempted)
{
    needs_sampling();
    needs_two_cpus();
    int first = start_ready("taskset -c 1 $WORKLOAD read-clock");
    start_ready("taskset -c 1 $WORKLOAD read-clock");
    /* Others may want that CPU too, so the truth is the scheduler's own count. */
    const char *schedstat = format("/proc/%d/schedstat", first);
    if (access(schedstat, R_OK) != 0)
        test_skip("this kernel does not count the time that a thread waits for a CPU");
    struct json_object *report =
        report_of("taskset -c 0 " PROFILE "--off-cpu -s tid -p %d -- "
                  "sh -c 'cat %s >$SCRATCH/before; sleep 0.5; cat %s >$SCRATCH/after'",
                  first, schedstat, schedstat);
    struct scheduled before = read_scheduled("before"), after = read_scheduled("after");
    double ran = after.ran - before.ran, waited = after.waited - before.waited;
    require(waited > 0);
    assert_near(sum_in(report, 1, "preempted_percent", ""), 100 * waited / (ran + waited), 10);
    assert_near(sum_in(report, 1, "blocked_percent", ""), 0, 3);
}

TEST(the_svg_is_well_formed_and_names_stay_text)
{
    needs_sampling();
    build_fixture("jit", "gcc", "jit.c", "");
    const char *svg = must_run(
        "$VIEWER --format svg -- $SCRATCH/jit $SCRATCH 100 '</text><script>alert(1)</script>]]>&'");
    g_autoptr(GMarkupParseContext) parser =
        g_markup_parse_context_new(&(GMarkupParser){0}, 0, NULL, NULL);
    require(g_markup_parse_context_parse(parser, svg, -1, NULL) &&
            g_markup_parse_context_end_parse(parser, NULL));
    assert_contains(svg, "&lt;script&gt;alert(1)");
    assert_lacks(svg, "<script>alert");
}

TEST(a_key_turns_stacks_on_and_off)
{
    needs_sampling();
    build_fixture("paths", "gcc", "paths.c", "");
    tmux_start(80, 24);
    tmux_enter("$VIEWER -d 0.1 -z -- sh -c '$SCRATCH/paths plain 60000; :'");
    tmux_await("leaf");
    tmux("send-keys 7");
    tmux_await("Press g");
    tmux("send-keys g");
    assert_contains(tmux_await("plain"), "main");
    tmux("send-keys g");
    tmux_await("Press g");
    tmux("send-keys q");
    tmux_expect_restored(0);
}
