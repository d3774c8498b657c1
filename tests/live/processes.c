/* Command lines of real processes, and the files that they stay out of. */
#include "tests/support/reports.h"
#include "tests/support/tmux.h"

/* Each child lives for less than the usual time between two passes of the reader. */
#define BRIEF_CHILDREN                                                                             \
    "sh -c 'for i in 1 2 3 4 5 6 7 8; do timeout 0.1 sh -c \"while :; do :; done\" brief$i; "      \
    "done; true'"

TEST_BOTH_WAYS(brief_processes_have_their_command_lines)
{
    /* A loaded machine can keep viewer off the CPU for a child's whole life. */
    PATIENTLY ("no run had the command lines of all its children") {
        struct json_object *report =
            report_of("%s $VIEWER -s cmdline,user --format json -- " BRIEF_CHILDREN, as);
        int known = 0;
        for (int i = 1; i <= 8; i++)
            known += strstr(json_text(report),
                            format("\"sh -c while :; do :; done brief%d\"", i)) != NULL;
        if (known == 8)
            break;
    }
}

TEST(command_lines_enter_no_file_unless_they_are_named)
{
    needs_sampling();
    const char *source = "cd $SCRATCH && $VIEWER -g --record recorded.data -o live.pb.gz";
    int pid = start_ready("sh -c 'echo ready; while :; do :; done' hunter2");
    PATIENTLY ("the process had no samples") {
        must_run("%s -s cmdline -p %d --duration 0.3", source, pid);
        if (strstr(must_run("$VIEWER -i $SCRATCH/live.pb.gz -s cmdline --format csv"), "hunter2"))
            break;
    }
    must_run("cd $SCRATCH && for kind in txt json csv folded svg pb.gz script; do "
             "$VIEWER -g -s user,parent,pid -p %d --duration 0.1 -o plain.$kind; done",
             pid);
    assert_string_equal(must_run("cd $SCRATCH && ls plain.* | wc -l"), "7\n");
    assert_string_equal(run("cd $SCRATCH && zcat -f plain.* recorded.data | grep -ac hunter2").out,
                        "0\n");
}

TEST(the_screen_follows_a_title_that_changes)
{
    needs_sampling();
    needs_program("perl");
    int pid =
        start_ready("perl -e '$| = 1; $0 = \"db: idle\"; $SIG{USR1} = sub { $0 = \"db: SELECT\" }; "
                    "print \"ready\\n\"; 1 while 1'");
    tmux_start(80, 24);
    tmux_enter(format("$VIEWER -p %d -s pid", pid));
    tmux_await("Command");
    tmux_await("db: idle");
    must_run("kill -USR1 %d", pid);
    tmux_await("db: SELECT");
    tmux("send-keys q");
    tmux_expect_restored(0);
}

/* There, the command has the id that the kernel's own threads have outside. */
TEST(the_proc_of_another_pid_namespace_gives_no_command_lines)
{
    needs_root();
    if (run("unshare -pf true").status)
        test_skip("a PID namespace cannot be made here");
    PATIENTLY ("the command had no samples") {
        /* LeakSanitizer finds the threads through /proc too, and so cannot work here. */
        const char *rows =
            must_run("ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 "
                     "unshare -pf $VIEWER -s cmdline,comm --format csv --duration 0.2 -- "
                     "sh -c 'while :; do :; done'");
        assert_lacks(rows, "[k");
        if (strstr(rows, ",sh,sh,"))
            break;
    }
}
