/* The aggregation thread stays away from files: its system calls are traced, and all are known. */
#include "tests/support/fixtures.h"

static bool is_harmless(const char *call)
{
    static const char *const names[] = {
        /* Sleeping, clocks and memory. */
        "ppoll", "futex", "clock_gettime", "mmap", "munmap", "mremap", "mprotect", "madvise", "brk",
        /* Numbers that the kernel has at hand. qsort() asks for the size of memory. */
        "geteuid", "getpid", "sysinfo",
        /* Starting workers, and its own start and end. */
        "clone", "clone3", "rt_sigprocmask", "rt_sigaction", "sigaltstack", "sched_yield", "gettid",
        "sched_getaffinity", "prctl", "getrandom", "exit", NULL};
    const char *name = format("%.*s", (int)strcspn(call, "("), call);
    if (g_strv_contains(names, name))
        return true;
    if (g_str_equal(name, "read") || g_str_equal(name, "write"))
        if (strstr(call, "<anon_inode:[eventfd]>"))
            return true;
    /* glibc's allocator reads this setting once, when a heap first shrinks. */
    return strstr(call, "/proc/sys/vm/overcommit_memory") != NULL;
}

/* Returns the report. */
static struct json_object *trace_viewer(const char *options)
{
    needs_program("strace");
    if (run("strace -o /dev/null true").status != 0)
        test_skip("tracing is not allowed here");
    /* LeakSanitizer cannot work under a tracer. */
    struct json_object *report =
        report_of("rm -f $SCRATCH/calls.*; ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 "
                  "strace -ff -qq -y -e signal=none -o $SCRATCH/calls $VIEWER --format json %s",
                  options);
    char *calls =
        must_run("sed -n '/PR_SET_NAME, \"viewer-engine\"/,$p' "
                 "$(grep -l 'PR_SET_NAME, \"viewer-engine\"' $SCRATCH/calls.*) </dev/null");
    assert_contains(calls, "ppoll(");
    for (const char *call; (call = strsep(&calls, "\n"));)
        check(!*call || is_harmless(call), "the aggregation thread called %s", call);
    return report;
}

TEST(the_aggregation_thread_touches_no_file_for_stacks_names_cgroups_or_a_recording)
{
    needs_sampling();
    build_fixture("jit", "gcc", "jit.c", "");
    struct json_object *report =
        trace_viewer("-F 4000 -g -s cgroup,symbol --record $SCRATCH/data -- "
                     "$SCRATCH/jit $SCRATCH 600 generated");
    require(sum_of(report, "samples", "symbol=generated;cgroup=/*") > 0);
    report = trace_viewer("-i $SCRATCH/data -s symbol,srcline");
    require(sum_of(report, "samples", "symbol=generated") > 0);
}
