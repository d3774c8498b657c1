/* CPython as it is deployed, and at its limits. These use Debian's version only. */
#include "tests/support/python.h"

static void needs_python(void)
{
    needs_root();
    needs_program(DEBIAN_PYTHON);
}

static const char *fold_scene(const char *scene, const char *options)
{
    needs_python();
    int pid = start_ready(DEBIAN_PYTHON " " SCENES " %s", scene);
    return fold_until(format("-p %d %s", pid, options), ";spin", 100);
}

TEST(stacks_of_gunicorn_with_flask_are_whole)
{
    needs_python();
    needs_program("/usr/bin/gunicorn");
    struct child *server = start("exec " DEBIAN_PYTHON " -B /usr/bin/gunicorn -w 2 --threads 2 "
                                 "-b 127.0.0.1:0 --chdir tests/fixtures flask_app:app 2>&1");
    const char *log = await_output(server, "Booting worker"), *address = "127.0.0.1:";
    long port = strtol(strstr(log, address) + strlen(address), NULL, 10);
    start_ready(DEBIAN_PYTHON " tests/fixtures/flask_app.py %ld", port);
    expect_whole_stacks(format("-p %s", g_strchomp(must_run("pgrep -d, -P %d", server->pid))),
                        "^(?!.*\\[cut\\]).*;Thread._bootstrap;.*;ThreadWorker.handle;.*;Flask."
                        "dispatch_request;index;dedupe_items",
                        ";dedupe_items");
}

TEST(python_in_a_container_is_named)
{
    needs_python();
    int pid = start_ready("unshare -mpf --kill-child --mount-proc sh -c 'exec 3<" SCENES "; "
                          "mount -t tmpfs tmpfs /tmp; cp " DEBIAN_PYTHON " /tmp/python3; "
                          "cat <&3 >/tmp/app.py; exec /tmp/python3 /tmp/app.py contending'");
    const char *options = format("-p %s", g_strchomp(must_run("pgrep -P %d", pid)));
    const char *folded = fold_until(options, ";Thread.run;contend;spin", 50);
    expect_stacks(folded, ";(<module>;contending|Thread.run);contend;spin", ";spin", 98);
}

/* The command counts the BPF programs that viewer has when it starts. */
static const char *count_programs_at_start(const char *name, const char *options)
{
    must_run("cp /bin/sh $SCRATCH/%s", name);
    must_run("$VIEWER --stdio %s -- $SCRATCH/%s -c "
             "'ls -l /proc/$PPID/fd | grep -c bpf-prog >$SCRATCH/count'",
             options, name);
    return must_run("cat $SCRATCH/count");
}

TEST(the_walker_is_loaded_before_a_command_that_needs_it_starts)
{
    needs_python();
    assert_string_not_equal(count_programs_at_start("python3", ""), "0\n");
    assert_string_equal(count_programs_at_start("python3", "--native"), "0\n");
    assert_string_equal(count_programs_at_start("other", ""), "0\n");
    must_run("printf '#!/usr/bin/env %%s\\n%%s' $SCRATCH/python3 'ls -l /proc/$PPID/fd >$0.fds' "
             ">$SCRATCH/script; chmod +x $SCRATCH/script; $VIEWER --stdio -- $SCRATCH/script");
    assert_non_null(strstr(must_run("cat $SCRATCH/script.fds"), "bpf-prog"));
}

TEST(a_baseline_without_pythons_functions_gets_a_note)
{
    needs_python();
    int pid = start_ready(DEBIAN_PYTHON " " SCENES " lines");
    const char *compare = "--stdio -i $SCRATCH/s.pb.gz --baseline $SCRATCH/perf.data";
    const char *note = "the baseline has only native frames", *report;
    EVER_LONGER (milliseconds, 500, "no function was named") {
        must_run("$VIEWER -p %d --duration %dms --record $SCRATCH/perf.data -o $SCRATCH/s.pb.gz",
                 pid, milliseconds);
        report = must_run("$VIEWER %s", compare);
        if (strstr(report, "scenes.py"))
            break;
    }
    assert_non_null(strstr(report, note));
    assert_null(strstr(must_run("$VIEWER %s --native", compare), note));
}

TEST(a_subinterpreter_is_under_the_code_that_runs_it)
{
    expect_stacks(fold_scene("subinterpreter", ""), ";<module>;subinterpreter;(.*;)?<module>;spin",
                  ";spin", 98);
}

TEST(untouched_pages_of_the_stack_do_not_go_on_cutting_it)
{
    needs_python();
    const char *options = format("-p %d", start_ready(DEBIAN_PYTHON " " SCENES " selecting"));
    expect_whole_stacks(options, ";_start;.*;<module>;selecting", ";selecting");
}

TEST(a_thread_is_found_among_a_thousand)
{
    expect_stacks(fold_scene("crowd", ""), ";<module>;crowd;contend;spin", ";spin", 98);
}

TEST(a_stack_that_is_too_deep_is_marked_as_cut)
{
    expect_stacks(fold_scene("deep 2000", ""), "^[^;]*;\\[cut\\];descend;", ";spin", 100);
}

TEST(frame_pointers_alone_give_all_python_frames)
{
    expect_stacks(fold_scene("deep 2", "--call-graph fp"),
                  ";<module>;deep;descend;descend;descend;contend;.*spin", ";spin", 98);
}

TEST(a_wait_for_the_gil_is_named_without_a_copy_of_the_stack)
{
    needs_python();
    int pid = start_ready(DEBIAN_PYTHON " " SCENES " contending");
    const char *waits = ";contend;.*futex_wait";
    expect_stacks(fold_until(format("-p %d --off-cpu --call-graph fp", pid), waits, 50000),
                  "\\[waiting for the GIL\\]", waits, 99);
}

TEST(an_unknown_version_keeps_native_frames_and_gets_a_note)
{
    needs_sampling();
    scratch_file("future.c", "const unsigned long Py_Version = 0x036300f0;\n"
                             "void PyEval_EvalCode(void) { for (volatile int i = 0;; i++) {} }\n"
                             "int main(void) { __builtin_puts(\"ready\"); PyEval_EvalCode(); }\n");
    must_run("gcc -rdynamic -o $SCRATCH/python3.99 $SCRATCH/future.c");
    int pid = start_ready("stdbuf -oL $SCRATCH/python3.99");
    const char *report = "";
    EVER_LONGER (milliseconds, 300, "no note in %s", report) {
        report = must_run("$VIEWER --format json -p %d --duration %dms", pid, milliseconds);
        if (strstr(report, "viewer does not know version 3.99"))
            break;
    }
    assert_contains(report, "use a release of CPython from 3.9 to 3.15");
    assert_contains(report, "PyEval_EvalCode");
}
